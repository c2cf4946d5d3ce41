"""One run: what identifies it, and the steps that bring its folder from any state to finished rows."""

import json
import re
import shutil
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from pdegen.output import whole_file, write_text
from pdegen.resampling import resample

from . import checkpoints, jobs, records
from .data import Parts, Samples, Task
from .entrants import Entrant
from .keys import key_of
from .records import Row
from .settings import Training
from .surrogate import Blueprint
from .training import sampled_points
from .workers import JobFailed, Steps

SETTINGS, RESUME, TRACEBACK = "settings.json", "resume.safetensors", "error.txt"
SHORTEST_STRETCH = 2.0  # seconds of training between saves
STRETCH_OVER_OVERHEAD = 50  # longer, so that saving and resuming cost about 2%
LONGEST_STRETCH = 120.0
CURVE_LINES = 2000
_DESCRIBED = (
    "dataset",
    "digest",
    "model",
    "resolution",
    "seed",
    "task",
    "train",
    "val",
    "options",
    "training",
)


@dataclass(frozen=True, eq=False)
class Setup:
    """A run but for its seed."""

    entrant: Entrant
    code_key: str
    parts: Parts
    size: int
    task: Task
    options: dict[str, Any]
    training: Training | None  # None for a model fitted in closed form
    labels: dict[str, Any]  # fields of `Row` that say how it was asked for

    @cached_property
    def loss_points(self) -> int | None:
        return sampled_points(self.entrant.spec, self.training, self.size) if self.training else None

    @cached_property
    def training_settings(self) -> dict[str, Any]:
        """As they take effect: a model that cannot take sampled points is not retrained for them."""
        return self.training.model_dump() | {"loss_points": self.loss_points} if self.training else {}

    @cached_property
    def key(self) -> str:
        """The same on any machine. Settings at their defaults stay out, so that adding one keeps old runs."""
        defaults = Training().model_dump()
        training = {key: value for key, value in self.training_settings.items() if value != defaults[key]}
        return key_of(self.code_key, self.options, training, self.size, self.task, self.parts.val)

    def blueprint(self, seed: int) -> Blueprint:
        dataset, training = self.parts.seen.dataset, self.training or Training()
        recipe = dataset.step_recipe(self.task) if self.entrant.spec.needs_recipe else None
        return Blueprint(
            self.entrant,
            self.options,
            (self.size,),
            seed,
            recipe,
            standardise=training.standardise,
            residual=training.residual,
        )

    def try_out(self) -> Steps[tuple["Setup", JobFailed | None]]:
        few = replace(self.parts.seen, rows=self.parts.seen.rows[:2])
        try:
            yield partial(jobs.try_out, self.blueprint(0), few.frames(self.size, self.task)[:, :2])
        except JobFailed as failure:
            return self, failure
        return self, None


@dataclass(frozen=True)
class Test:
    samples: Samples
    size: int
    left_out: int

    @property
    def key(self) -> str:
        return key_of(self.samples.content_key, self.size)


@dataclass(frozen=True, eq=False)
class Run:
    setup: Setup
    seed: int
    tests: tuple[Test, ...]  # its own first

    @cached_property
    def place(self) -> str:
        """Its folder, relative to the results. Test samples have no part in the name."""
        setup = self.setup
        key = key_of(setup.key, setup.parts.seen.content_key, setup.entrant.name, self.seed)
        words = (
            setup.parts.seen.dataset.name,
            setup.entrant.name,
            f"s{setup.size}",
            f"seed{self.seed}",
            key[:10],
        )
        return "runs/" + "-".join(
            re.sub(r"[^A-Za-z0-9]+", "-", word).strip("-")[:40] or "x" for word in words
        )

    @property
    def title(self) -> str:
        setup, labels = self.setup, self.setup.labels
        swept = f" {labels['sweep_key']}={labels['sweep_value']}" if labels["sweep_key"] else ""
        return f"{setup.parts.seen.dataset.name} {setup.entrant.name}{swept} s={setup.size} seed={self.seed}"

    def is_trained(self, results: Path) -> bool:
        return all((results / self.place / name).is_file() for name in (SETTINGS, checkpoints.FILE_NAME))

    def forget(self, results: Path) -> None:
        (results / self.place / SETTINGS).unlink(missing_ok=True)  # first, as it marks the run finished
        shutil.rmtree(results / self.place, ignore_errors=True)

    def carry_out(
        self, results: Path, report: Callable[["Run", int, int], None]
    ) -> Steps[tuple["Run", list[Row]]]:
        """Train and score whatever is missing. `report` hears the epochs done and planned."""
        folder = results / self.place
        try:
            if not self.is_trained(results):
                yield from self._train(folder, report)
        except JobFailed as failure:
            return self, [self.failed_row(results, failure)]
        facts = json.loads((folder / SETTINGS).read_bytes())["facts"]
        rows = []
        for test in self.tests:
            try:
                measures = yield from self._score(folder, test)
            except JobFailed as failure:
                rows.append(self._row(test, failure.status, facts))
            else:
                rows.append(self._row(test, "ok", facts | measures | {"details": f"details-{test.key}.npz"}))
        return self, rows

    def failed_row(self, results: Path, failure: JobFailed) -> Row:
        if failure.trace:
            write_text(results / self.place / TRACEBACK, failure.trace, force=True)
        return self._row(self.tests[0], failure.status, {})

    def _train(self, folder: Path, report: Callable[["Run", int, int], None]) -> Steps[None]:
        setup, dataset = self.setup, self.setup.parts.seen.dataset
        blueprint, times = setup.blueprint(self.seed), dataset.times(setup.task)
        description = checkpoints.describe(
            blueprint, length=dataset.header.length, span=float(times[1] - times[0]), steps=len(times) - 1
        )
        frames = setup.parts.seen.frames(setup.size, setup.task)
        advance = partial(jobs.advance, blueprint, description, setup.training, frames, setup.parts.val)
        saved = (folder / RESUME).read_bytes() if (folder / RESUME).is_file() else None
        stretch, peak = SHORTEST_STRETCH, 0.0
        report(self, 0, setup.training.epochs if setup.training else 1)
        while True:
            start = time.perf_counter()
            progress: jobs.Progress = yield partial(advance, saved, stretch)
            saved, peak = progress.saved, max(peak, progress.facts["peak_memory_mb"])
            with whole_file(
                folder / (checkpoints.FILE_NAME if progress.finished else RESUME), force=True
            ) as draft:
                draft.write_bytes(saved)
            if progress.finished:
                break
            report(self, len(progress.curve), progress.planned_epochs)
            overhead = time.perf_counter() - start - progress.busy_seconds
            stretch = float(
                np.clip(STRETCH_OVER_OVERHEAD * overhead, SHORTEST_STRETCH, min(LONGEST_STRETCH, 3 * stretch))
            )
        self._finish(folder, progress, peak)

    def _finish(self, folder: Path, progress: jobs.Progress, peak: float) -> None:
        curve, facts = progress.curve, progress.facts | {"peak_memory_mb": peak}
        if len(curve):
            facts |= {"epochs": len(curve), "seconds_per_epoch": float(np.median(curve[:, 1]))}
            kept = np.unique(np.linspace(0, len(curve) - 1, CURVE_LINES).round().astype(int))
            lines = [[int(epoch), *rest] for epoch, *rest in curve[kept].tolist()]
            records.write_numbers(folder / "curve.csv", records.CURVE_COLUMNS, lines)
        row = self._row(self.tests[0], "ok", facts)
        settings = {key: getattr(row, key) for key in _DESCRIBED} | {"mcno": version("mcno"), "facts": facts}
        write_text(folder / SETTINGS, json.dumps(settings, indent=1), force=True)
        for litter in (RESUME, TRACEBACK):
            (folder / litter).unlink(missing_ok=True)
        for draft in folder.glob(".draft-*"):  # left by a kill in the middle of a save
            shutil.rmtree(draft)

    def _score(self, folder: Path, test: Test) -> Steps[dict[str, float]]:
        path = folder / f"measures-{test.key}.json"
        if not path.is_file():
            setup, dataset = self.setup, test.samples.dataset
            blueprint = setup.blueprint(self.seed)
            if setup.entrant.spec.needs_recipe:  # a solver is told the equation that it is tested on
                blueprint = replace(blueprint, recipe=dataset.step_recipe(setup.task))
            score = yield partial(
                jobs.evaluate,
                blueprint,
                (folder / checkpoints.FILE_NAME).read_bytes(),
                test.samples.frames(test.size, setup.task),
                test.samples.indices,
                resample(dataset.header.x, test.size),
                dataset.times(setup.task),
            )
            columns = {"sample": test.samples.indices, **score.by_sample}
            lines = zip(*(values.tolist() for values in columns.values()), strict=True)
            records.write_numbers(folder / f"errors-{test.key}.csv", columns, lines)
            score.details.save(folder / f"details-{test.key}.npz")
            write_text(path, json.dumps(score.measures), force=True)
        measures: dict[str, float] = json.loads(path.read_bytes())
        return measures

    def _row(self, test: Test, status: str, found: dict[str, Any]) -> Row:
        setup, parts, paper = self.setup, self.setup.parts, self.setup.entrant.spec.paper
        capped = setup.training is not None and found.get("epochs", np.inf) < setup.training.epochs
        marks = (*setup.labels["marks"], *["capped"] * capped, *["sampled"] * bool(setup.loss_points))
        return Row.model_validate(
            {
                "dataset": parts.seen.dataset.name,
                "model": setup.entrant.name,
                "resolution": setup.size,
                "seed": self.seed,
                "status": status,
                "device": "",
                "loss_points": setup.loss_points,
                "task": setup.task,
                "test_dataset": test.samples.dataset.name,
                "test_resolution": test.size,
                "label_error": test.samples.label_error,
                "train": len(parts.seen) - parts.val,
                "val": parts.val,
                "test": len(test.samples),
                "left_out": test.left_out,
                "options": setup.options,
                "training": setup.training_settings,
                "paper": asdict(paper) if paper else None,
                "namesake": parts.seen.dataset.namesake,
                "data_key": key_of(parts.seen.portable_key, parts.val),
                "test_key": test.samples.portable_key,
                "digest": parts.seen.dataset.digest,
                "setup_key": setup.key,
                "run": self.place,
                **setup.labels,
                **found,
                "marks": marks,
            }
        )
