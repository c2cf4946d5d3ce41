"""Each bench of the published tables. Without a GPU, runs are capped, sampled or shrunk, and marked so."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import torch

import mcno
from leaderboards import PUBLISHED
from leaderboards.search import SEARCHED

ON_CPU = not torch.cuda.is_available()
CAP_MINUTES = 30
ALL = mcno.model_names()


@dataclass(frozen=True)
class Bench:
    dataset: str
    protocol: str
    models: Sequence[str]
    options: dict[str, Any] = field(default_factory=dict)  # of `mcno.bench`
    table: str = ""  # the protocol's own, unless named
    fixed: dict[str, Any] = field(default_factory=dict)  # as by `--set`
    minutes: float | None = None  # for a table that gives each model the same time
    cpu_caps: dict[str, float] = field(default_factory=dict)  # minutes, by model
    searches: bool = False  # one bench a dataset does, and the others take its settings

    @property
    def folder(self) -> Path:
        return PUBLISHED / self.dataset / (self.table or self.protocol)

    def cap(self, model: str) -> float | None:
        if self.minutes or not self._is_limited:
            return self.minutes
        return self.cpu_caps.get(model, CAP_MINUTES)

    def settings(self, models: Sequence[str], minutes: float | None) -> dict[str, Any]:
        shrunk = {name: mcno.model_spec(name).shrunk for name in models if name in ALL and self._is_limited}
        sizes = {f"{name}.{key}": value for name, options in shrunk.items() for key, value in options.items()}
        return self.fixed | ({"train.max_minutes": minutes} if minutes else {}) | sizes

    @property
    def _is_limited(self) -> bool:
        return ON_CPU and self.protocol != "quick"


def _tuned(dataset: str, grid: int, seeds: int) -> Bench:
    """Trained on a grid that resolves the data, and tested on the full one too."""
    full = [8192 if dataset.startswith("burgers") else 1024]
    options = {"resolutions": grid, "test_resolutions": full, "seeds": seeds}
    return Bench(dataset, "tuned", [*SEARCHED, "linear"], options, searches=True)


def _fresh(bench: Bench) -> Bench:
    """The lattice model again, on draws that played no part in choosing its settings."""
    options, table = bench.options | {"seeds": 1}, f"{bench.folder.name}-fresh"
    return Bench(
        bench.dataset, bench.protocol, ["mcno-lattice"], options, table, bench.fixed | {"data.seed": 1}
    )


_QUICK = Bench("burgers", "quick", ALL, {"test_resolutions": [8192]})
_DEEPER = {"layers": 8, "width": 32, "modes": 24, "samples": 64, "train.lr": 1e-2}
_LONG = replace(
    _tuned("burgers", 256, seeds=1),
    models=["mcno-lattice"],
    table="long",
    searches=False,
    fixed={"train.epochs": 2000} | {f"mcno-lattice.{key}": value for key, value in _DEEPER.items()},
)
_ON_EVERY_GRID = ["mcno", "linear"] if ON_CPU else ALL
_FINE = {"resolutions": [2048, 4096, 8192], "loss_points": 128 if ON_CPU else None}
_SAMPLES = {"sweep": {"mcno.samples": [25, 50, 75, 100, 150]}}
_RULES = {"sweep": {"mcno-lattice.rule": ["independent", "stratified", "lattice"]}}

BENCHES = {
    "burgers-quick": _QUICK,
    "burgers-quick-fresh": _fresh(_QUICK),
    "burgers-rules": Bench("burgers", "quick", ["mcno-lattice"], _RULES, "rules"),
    "burgers-paper": Bench("burgers", "paper", ALL, {"resolutions": 256}),
    "kdv-paper": Bench("kdv", "paper", ALL, {"resolutions": 128}),
    "burgers-paper-grids": Bench("burgers", "paper", _ON_EVERY_GRID, {"resolutions": [512, 1024]}),
    "burgers-paper-fine": Bench("burgers", "paper", _ON_EVERY_GRID, _FINE),
    "kdv-paper-grids": Bench("kdv", "paper", _ON_EVERY_GRID, {"resolutions": [256, 512, 1024]}),
    "burgers-samples": Bench("burgers", "paper", ["mcno"], _SAMPLES | {"resolutions": 256}, "samples"),
    "kdv-samples": Bench("kdv", "paper", ["mcno"], _SAMPLES | {"resolutions": 128}, "samples"),
    # Models that are slower than the lattice model get the longest time that its 500 epochs took.
    "burgers-tuned": replace(_tuned("burgers", 256, seeds=3), cpu_caps={"fno": 20, "mcno": 20}),
    "kdv-tuned": replace(_tuned("kdv", 1024, seeds=3), cpu_caps={"fno": 13, "fno-matched": 13, "mcno": 13}),
    "kdv-tuned-fresh": _fresh(_tuned("kdv", 1024, seeds=1)),
    "burgers-long": _LONG,
    "burgers-long-fresh": _fresh(_LONG),
    "burgers-shock-tuned": replace(_tuned("burgers-shock", 1024, seeds=1), minutes=5),
    # The lattice model's cost does not grow with the grid, so `fno` may try a cheaper one too.
    "burgers-shock-coarse": replace(
        _tuned("burgers-shock", 256, seeds=1), models=["fno"], minutes=5, searches=False
    ),
    "kdv-solitons-tuned": replace(_tuned("kdv-solitons", 256, seeds=1), minutes=5),
}
