"""Datasets as the bench sees them: a split, a grid, and no test draw that was trained on."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import psutil
from numpy.typing import NDArray

from pdegen import store
from pdegen.cache import cached_dataset
from pdegen.errors import UserError
from pdegen.output import StrPath
from pdegen.recipe import Recipe, RecipeSource, load_recipe, preset_names
from pdegen.resampling import resample
from pdegen.scheduling import usable_cores

from .keys import key_of
from .protocol import Split

Task = Literal["final", "step"]
Frames = NDArray[np.float32]  # (sample, time, channel, *grid); time 0 is the input

_COPIES = 6  # of the training data at once: here and in the worker, in transit, and as pairs
_FEWEST_SHARED_POINTS = 16  # inputs that agree on fewer points may do so by chance


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str
    path: Path
    header: store.Header
    digest: str
    checksums: NDArray[np.uint64]
    errors: NDArray[np.float64]

    @classmethod
    def open(cls, name: str, path: Path) -> Self:
        with store.Reader(path) as reader:
            return cls(name, path, reader.header, reader.digest, reader.checksums, reader.errors)

    @property
    def size(self) -> int:
        return len(self.header.x)

    @property
    def equation(self) -> str | None:
        return self.header.recipe["equation"]["name"] if self.header.recipe else None

    @property
    def stream(self) -> int | None:
        """The seed of the random numbers behind the inputs, if they were drawn from a prior."""
        recipe = self.header.recipe or (self.header.source or {}).get("recipe")
        return int(recipe["seed"]) if recipe and recipe.get("prior") else None

    @cached_property
    def namesake(self) -> bool:
        """Whether it has a preset's name, but no recipe or one for another problem."""
        if self.name not in preset_names():
            return False
        return self.header.recipe is None or _problem(self.header.recipe) != _problem(self.name)

    def times(self, task: Task) -> NDArray[np.float64]:
        """The times of the frames that `task` uses."""
        time = self.header.time
        if len(time) < 2:
            raise UserError(f"{self.name} holds one time only, so there is nothing to predict.")
        if task == "final":
            return time[[0, -1]]
        if len(time) < 3:
            raise UserError(
                f"--task step needs trajectories, and {self.name} holds two times. Generate it with "
                "--snapshots N, or add --set data.time.snapshots=N."
            )
        if not np.allclose(np.diff(time), time[1] - time[0], rtol=1e-3, atol=0):
            raise UserError(f"--task step needs evenly spaced times, and those of {self.name} are not.")
        return time

    def step_recipe(self, task: Task) -> Recipe | None:
        """The recipe of one call of the model."""
        if self.header.recipe is None:
            return None
        first, second, *_ = self.times(task)
        return load_recipe(self.header.recipe, {"time.final": float(second - first), "time.snapshots": 2})


def _problem(source: RecipeSource) -> tuple[object, ...]:
    recipe = load_recipe(source)
    return recipe.equation, recipe.domain.length, recipe.time.final, recipe.prior


@dataclass(frozen=True)
class Samples:
    """Some rows of a dataset, in increasing order."""

    dataset: Dataset
    rows: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def indices(self) -> NDArray[np.int64]:
        return self.dataset.header.sample[list(self.rows)]

    @property
    def label_error(self) -> float | None:
        mean = float(self.dataset.errors[list(self.rows)].mean())
        return mean if math.isfinite(mean) else None

    @cached_property
    def content_key(self) -> str:
        """Changes with any stored value of these samples, and with nothing else in the file."""
        header = self.dataset.header
        checksums = self.dataset.checksums[list(self.rows)]
        return key_of(checksums.tolist(), header.time.tolist(), header.length, header.shape[1:])

    @cached_property
    def portable_key(self) -> str:
        """Equal for the same samples on any machine, though their last bits may differ there."""
        header = self.dataset.header
        if header.recipe is None:
            return self.content_key
        recipe = {key: value for key, value in header.recipe.items() if key not in ("samples", "metadata")}
        recipe["domain"] = recipe["domain"] | {"resolution": None}  # a stride equals a coarser recipe
        filtered = [step for step in header.derived if step.get("method") != "stride"]
        return key_of(recipe, filtered, self.indices.tolist())

    @cached_property
    def inputs(self) -> NDArray[np.float32]:
        return self._read(self.dataset.size, slice(1))[:, 0]

    def check_memory(self, size: int, task: Task) -> None:
        needed = _COPIES * 4 * len(self) * len(self.dataset.times(task)) * size / 1e9
        total = psutil.virtual_memory().total / 1e9
        if needed > total:
            raise UserError(
                f"{len(self)} samples of {self.dataset.name} at {size} points need about {needed:.0f} GB "
                f"and this machine has {total:.0f} GB. Lower --train, --test or --resolutions."
            )

    def frames(self, size: int, task: Task) -> Frames:
        last = len(self.dataset.header.time) - 1
        frames = self._read(size, slice(None, None, last if task == "final" else 1))[:, :, None]
        if not (lit := np.all(frames[:, 1:].any(axis=(2, 3)), axis=1)).all():
            raise UserError(
                f"A target of sample {self.indices[np.argmin(lit)]} of {self.dataset.name} is zero "
                "everywhere, so its relative error is undefined. Leave that sample out of the file."
            )
        return frames

    def _read(self, size: int, times: slice) -> NDArray[np.float32]:
        rows = np.array(self.rows)
        step = max(1, store.BLOCK_BYTES // self.dataset.header.sample_bytes)
        parts = []
        with store.Reader(self.dataset.path) as reader:
            if reader.digest != self.dataset.digest:
                raise UserError(f"{self.dataset.path} was replaced during the bench. Run the command again.")
            for start in range(rows[0], rows[-1] + 1, step):
                block = reader.read(slice(start, min(start + step, rows[-1] + 1)))
                wanted = rows[(rows >= start) & (rows < start + step)] - start
                parts.append(resample(block[:, times], size)[wanted])
        return np.concatenate(parts)

    def unseen(self, seen: "Samples") -> "Samples":
        """These samples less those that share a random draw, or an input, with one of `seen`."""
        repeated = np.zeros(len(self), bool)
        if self.dataset.stream is not None and self.dataset.stream == seen.dataset.stream:
            repeated |= np.isin(self.indices, seen.indices)
        shared = math.gcd(self.dataset.size, seen.dataset.size)
        if shared >= _FEWEST_SHARED_POINTS or self.dataset.size == seen.dataset.size:
            known = set(seen._input_hashes(shared))
            repeated |= [digest in known for digest in self._input_hashes(shared)]
        if repeated.all():
            raise UserError(
                f"Every test sample of {self.dataset.name} repeats a draw that models of {seen.dataset.name} "
                "train on. Generate it with another seed or with more samples."
            )
        return replace(self, rows=tuple(np.array(self.rows)[~repeated].tolist()))

    def _input_hashes(self, size: int) -> list[bytes]:
        return [hashlib.sha256(values.tobytes()).digest() for values in resample(self.inputs, size)]


@dataclass(frozen=True)
class Parts:
    """A dataset split as the field does it: training from the front and testing from the back."""

    seen: Samples  # training, then validation
    val: int
    test: Samples
    left_out: int

    @classmethod
    def of(cls, dataset: Dataset, split: Split) -> Self:
        check_split(dataset.name, len(dataset.header.sample), split)
        seen = Samples(dataset, tuple(range(split.train)))
        test = last_samples(dataset, split.test).unseen(seen)
        return cls(seen, split.val, test, split.test - len(test))


def last_samples(dataset: Dataset, count: int) -> Samples:
    return Samples(dataset, tuple(range(len(dataset.header.sample))[-count:]))


def check_split(name: str, samples: int, split: Split) -> None:
    if split.val >= split.train:
        raise UserError(f"--val {split.val} comes off --train {split.train} and leaves nothing to train on.")
    if split.train + split.test > samples:
        raise UserError(
            f"{name} has {samples} samples, too few for {split.train} to train and {split.test} to test. "
            "Lower --train or --test, or generate more samples."
        )


def is_recipe(source: StrPath) -> bool:
    """Whether `source` is to be generated: a preset's name, perhaps misspelt, or a TOML file."""
    path = Path(source)
    return (
        path.suffix.lower() == ".toml" or str(source) in preset_names() or not (path.suffix or path.is_file())
    )


def open_dataset(source: StrPath, name: str, overrides: Mapping[str, Any], *, progress: bool) -> Dataset:
    """The file named, or the cached file of a recipe. With `overrides` a file stands for its recipe."""
    if not (overrides or is_recipe(source)):
        return Dataset.open(name, Path(source))
    path = cached_dataset(load_recipe(source, overrides), workers=usable_cores(), progress=progress)
    return Dataset.open(name, path)
