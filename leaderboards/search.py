"""The search behind `tuned`: a few short trials for each model, scored on validation samples.

The trials see a copy of the preset that ends before its test samples. Three try the learning rate, two
then the modes, and two the width, each stage starting from the best so far. For a table of equal training
times the trials take equal times too, and two more try the depth.
"""

import csv
import json
from collections.abc import Iterator
from typing import Any

import mcno
from leaderboards import PUBLISHED, RUNS
from mcno.harness.protocol import BUILT_IN
from mcno.registry import build_model, count_parameters
from pdegen.output import write_text

SEARCHED = ("mcno-lattice", "fno-matched", "fno", "mcno")  # the second takes its size from the first
TRAIN, VALIDATE, EPOCHS = 900, 100, 20
TIMED_SHARE, TIMED_EPOCHS = 0.1, 100  # a timed trial's share of a run, and more epochs than fit in it
RATES = (3e-3, 1e-2, 3e-2)
FACTORS = (2 / 3, 3 / 2)
DEPTH_FACTORS = (3 / 4, 2)
FIRST_MODES = {"burgers": 24, "kdv": 16, "burgers-shock": 48, "kdv-solitons": 48}
COLUMNS = ("model", "settings", "epochs", "parameters", "train_seconds", "val_rel_l2")
PROTOCOL = BUILT_IN / "tuned.toml"
MARKER = "# The search writes all that follows, from datasets/*/tuned/search.csv.\n"

Settings = dict[str, Any]


def search(dataset: str, model: str, grid: int, minutes: float | None, workers: int) -> None:
    """Record the trials of `model`, and make the best of them its settings under `tuned`."""
    trials: list[dict[str, Any]] = []
    best = _start(dataset, model, grid, timed=minutes is not None)
    limit = {"train.max_minutes": TIMED_SHARE * minutes} if minutes else {}
    for stage in (_rates, _modes, _widths, *([_depths] if minutes else [])):
        named = {
            f"{model}-{len(trials) + i}": best | change
            for i, change in enumerate(stage(dataset, model, best))
        }
        board = mcno.bench(
            dataset,
            dict.fromkeys(named, model),
            protocol="tuned",
            resolutions=grid,
            epochs=TIMED_EPOCHS if minutes else EPOCHS,
            train=TRAIN,
            test=VALIDATE,
            set={"data.samples": TRAIN + VALIDATE}
            | limit
            | {f"{name}.{key}": value for name, settings in named.items() for key, value in settings.items()},
            workers=workers,
            output=RUNS / "search" / f"{dataset}-{model}-{stage.__name__.strip('_')}",
        )
        rows = {row.model: row for row in board.rows}
        for name, settings in named.items():
            row = rows[name]
            found = row.parameters, round(row.train_seconds or 0, 1), row.rel_l2 if row.ok else float("inf")
            trials.append(dict(zip(COLUMNS, (model, json.dumps(settings), row.epochs, *found), strict=True)))
        best = _best(trials)
    _record(dataset, [*(trial for trial in _recorded(dataset) if trial["model"] != model), *trials])
    _write_protocol()


def recorded_trials(dataset: str, model: str) -> list[dict[str, Any]]:
    return [trial for trial in _recorded(dataset) if trial["model"] == model]


def _start(dataset: str, model: str, grid: int, *, timed: bool) -> Settings:
    if model == "fno-matched":
        return _matched(dataset, layers=4)
    sized = {"samples": 100} if model == "mcno" else _with_modes(model, FIRST_MODES[dataset])
    if model == "mcno" and grid > 256:
        sized["train.loss_points"] = 128
    return sized | {"width": 32 if model == "mcno-lattice" else 48 if timed else 64}


def _rates(dataset: str, model: str, best: Settings) -> Iterator[Settings]:
    return ({"train.lr": rate} for rate in RATES)


def _modes(dataset: str, model: str, best: Settings) -> Iterator[Settings]:
    """`mcno` has sample points in place of modes. The matched FNO, whose size is fixed, varies its depth."""
    if model == "fno-matched":
        return (_matched(dataset, layers) for layers in (3, 5))
    if model == "mcno":
        return ({"samples": round(best["samples"] * factor)} for factor in FACTORS)
    return (_with_modes(model, round(best["modes"] * factor)) for factor in FACTORS)


def _widths(dataset: str, model: str, best: Settings) -> Iterator[Settings]:
    if model == "fno-matched":
        return (_matched(dataset, layers) for layers in (6, 8))
    return ({"width": 8 * round(best["width"] * factor / 8)} for factor in FACTORS)


def _depths(dataset: str, model: str, best: Settings) -> Iterator[Settings]:
    if model == "fno-matched":
        return (_matched(dataset, layers) for layers in (2, 10))
    usual = 5 if model == "mcno-lattice" else 4
    return ({"layers": round(usual * factor)} for factor in DEPTH_FACTORS)


def _with_modes(model: str, modes: int) -> Settings:
    """A lattice needs two points for each mode."""
    return {"modes": modes} | ({"samples": max(64, 2 * modes)} if model == "mcno-lattice" else {})


def _matched(dataset: str, layers: int) -> Settings:
    """The FNO of this depth with the lattice model's modes and, as nearly as can be, its parameter count."""
    trials = recorded_trials(dataset, "mcno-lattice")
    lattice = {key: value for key, value in _best(trials).items() if not key.startswith("train.")}

    def size(name: str, options: Settings) -> int:
        return count_parameters(build_model(mcno.model_spec(name), grid=(256,), options=options))

    wanted = size("mcno-lattice", lattice)
    choices = ({"modes": lattice["modes"], "layers": layers, "width": width} for width in range(4, 48))
    return min(choices, key=lambda options: abs(size("fno", options) - wanted))


def _best(trials: list[dict[str, Any]]) -> Settings:
    return json.loads(min(trials, key=lambda trial: float(trial["val_rel_l2"]))["settings"])


def _recorded(dataset: str) -> list[dict[str, Any]]:
    path = PUBLISHED / dataset / "tuned" / "search.csv"
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def _record(dataset: str, trials: list[dict[str, Any]]) -> None:
    (folder := PUBLISHED / dataset / "tuned").mkdir(parents=True, exist_ok=True)
    with (folder / "search.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(trials)


def _write_protocol() -> None:
    text = PROTOCOL.read_text().partition(MARKER)[0] + MARKER
    for dataset in FIRST_MODES:
        for model in SEARCHED:
            if trials := recorded_trials(dataset, model):
                text += f"\n[datasets.{dataset}.{model}]\n"
                text += "".join(f"{key} = {value}\n" for key, value in _best(trials).items())
    write_text(PROTOCOL, text, force=True)
