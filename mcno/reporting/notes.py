"""What a reader must know before comparing one entry with the rest of its table."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mcno.harness.records import Row
from mcno.harness.settings import Training

from .entries import Entry, canonical, grouped
from .text import assignments, counted, sentence, setting, span
from .winners import below_floor

_LONGEST_REASON = 300


def commonest[Value](values: Iterable[Value]) -> Value | None:
    """The first of the most frequent values."""
    listed = list(values)
    counts = Counter(map(canonical, listed))
    return max(listed, key=lambda value: counts[canonical(value)], default=None)


def machine(row: Row) -> str:
    threads = f", {counted(row.threads, 'thread')}" if row.threads else ""
    return f"{row.hardware or row.device}{threads}"


class Usual:
    """How most entries of a table were trained and timed."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        finished = [entry for entry in entries if entry.finished] or entries
        trained = [entry for entry in finished if not entry.deterministic] or finished
        plain = [entry.row for entry in trained if not entry.marks and not entry.row.changed]
        rows = plain or [entry.row for entry in trained]
        keys = {key for row in rows for key in row.training}
        self.training = {key: commonest(row.training.get(key) for row in rows) for key in keys}
        self.epochs = commonest(row.epochs for row in rows if "capped" not in row.marks)
        self.summary = commonest(row.protocol_summary for row in rows) or ""
        if keys == Training.model_fields.keys() and "train." not in (rows[0].sweep_key or ""):
            # Where most models keep their own settings, the footnotes measure from those.
            most = Training.model_validate(self.training).summary()
            self.summary += "" if self.summary.startswith(most) else f". Here, unless noted: {most}"
        self.machine = commonest(machine(row) for entry in trained for row in entry.rows)
        self.seeds = commonest(len(entry.rows) for entry in trained) or 1

    def notes(self, entry: Entry) -> list[str]:
        notes = list(_failures(entry))
        if entry.finished:
            notes += [*_handicaps(entry), *self._departures(entry)]
        if below_floor(entry):
            notes.append(
                "Below the labels' own error, so the figure says only that the model has reached it."
            )
        return notes

    def _departures(self, entry: Entry) -> Iterator[str]:
        row = entry.row
        said = row.options if "shrunk" in entry.marks else {}
        changed = {key: value for key, value in row.changed.items() if not (_swept(row, key) or key in said)}
        if changed:
            yield f"Set for this model alone: {assignments(changed)}."
        elif "custom" in entry.marks and not row.changed:
            yield "Set up by the user, not by the protocol."
        if not entry.deterministic:
            if differing := self._other_training(entry):
                yield f"Trained with {', '.join(differing)}."
            if len(entry.rows) != self.seeds:
                yield f"{counted(len(entry.rows), 'seed')}, not {self.seeds}."
        if (machines := sorted({machine(seed) for seed in entry.finished})) != [self.machine]:
            yield f"Timed on {' and on '.join(machines)}."

    def _other_training(self, entry: Entry) -> list[str]:
        row = entry.row
        own: dict[str, Any] = {**row.training, "epochs": row.epochs}
        usual = {**self.training, "epochs": self.epochs}
        said = {key.rpartition("train.")[2] for key in row.changed if "train." in key} | {"max_minutes"}
        said |= {"cuda_graph"} if row.device == "cpu" else set()  # where it has no effect
        said |= {
            key for mark, key in (("capped", "epochs"), ("sampled", "loss_points")) if mark in entry.marks
        }
        return [
            f"{key}={setting(value)}" + ("" if usual.get(key) is None else f" (not {setting(usual[key])})")
            for key, value in own.items()
            if value != usual.get(key) and key not in said and not _swept(row, f"train.{key}")
        ]


def _swept(row: Row, key: str) -> bool:
    return row.sweep_key in (key, f"{row.model}.{key}")


def _failures(entry: Entry) -> Iterator[str]:
    for status, rows in grouped((row for row in entry.rows if not row.ok), lambda row: row.status).items():
        outcome, _, reason = status.partition(":")
        reason = sentence(textwrap.shorten(reason, _LONGEST_REASON, placeholder=" ..."))
        if len(rows) == len(entry.rows):
            yield f"{outcome.capitalize()}: {reason}"
        else:
            yield f"{len(rows)} of {len(entry.rows)} seeds {outcome} and left no error to average: {reason}"


def _handicaps(entry: Entry) -> Iterator[str]:
    if "shrunk" in entry.marks:
        options = assignments(entry.row.options)
        yield f"Shrunk: smaller than the published model{f' ({options})' if options else ''}."
    if "capped" in entry.marks:
        epochs = span(row.epochs or 0 for row in entry.finished)
        yield f"Capped: a time limit cut training to {epochs} epochs."
    if "sampled" in entry.marks:
        points = counted(entry.row.loss_points, "point") if entry.row.loss_points else "a share of the points"
        yield f"Sampled: the training loss was taken at {points} a step."
