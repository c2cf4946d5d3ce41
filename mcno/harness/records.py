"""The results folder, format 1.

results.json    every `Row`: all that a table needs
runs/<run>/     settings.json, curve.csv, model.safetensors, and for each test set
                errors-<key>.csv (a line a sample) and details-<key>.npz (`Details`)
"""

import csv
import io
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pdegen.errors import UserError
from pdegen.output import whole_file, write_text

FORMAT = 1
INDEX = "results.json"
CURVE_COLUMNS = ("epoch", "seconds", "train_loss", "val_rel_l2")

Mark = Literal["shrunk", "capped", "sampled", "custom"]
"""Smaller than published; stopped short by a time limit; loss on a share of the points; set by the user."""


class Row(BaseModel):
    """One trained model scored on one test set. A measure is None where the run did not give it."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    dataset: str
    model: str
    resolution: int
    seed: int
    status: str  # "ok", "skipped: why" or "failed: why"
    rel_l2: float | None = None
    seconds_per_epoch: float | None = None  # None for a model fitted in closed form
    parameters: int | None = None
    protocol: str
    epochs: int | None = None
    loss_points: int | None = None
    device: str

    task: Literal["final", "step"] = "final"
    test_dataset: str  # these two equal `dataset` and `resolution` in a run's own row
    test_resolution: int
    sweep_key: str | None = None  # as typed: mcno.samples, train.lr, data.equation.viscosity
    sweep_value: Any = None

    median_rel_l2: float | None = None
    worst_rel_l2: float | None = None
    rel_h1: float | None = None
    low_band: float | None = None  # the error in modes 0–4, 5–12 and 13 up, each over the truth's whole norm
    mid_band: float | None = None
    high_band: float | None = None
    mean_drift: float | None = None  # |mean of prediction − mean of truth| over the truth's rms
    val_rel_l2: float | None = None
    label_error: float | None = None  # the test labels' own mean error estimate: the table's floor
    inference_seconds: float | None = None  # a sample
    train_seconds: float | None = None
    peak_memory_mb: float | None = None

    train: int
    val: int
    test: int
    left_out: int = 0  # test samples dropped because the model trained on the same draw
    hardware: str = ""
    threads: int | None = None
    marks: tuple[Mark, ...] = ()
    options: dict[str, Any] = Field(default_factory=dict)
    training: dict[str, Any] = Field(default_factory=dict)  # empty for a model fitted in closed form
    changed: dict[str, Any] = Field(default_factory=dict)  # what the user set for this model alone
    protocol_summary: str = ""  # the protocol in a sentence, for captions
    paper: dict[str, Any] | None = None  # the fields of `Paper`

    namesake: bool = False  # the dataset has a preset's name, but is not known to pose its problem
    data_key: str  # equal where the training data and split are the same, across machines too
    test_key: str  # the same for the test samples, whatever the resolution
    digest: str  # of the dataset file
    setup_key: str  # equal for rows that differ in their seed alone
    run: str | None = Field(None, pattern=r"^runs/[\w-]+$")  # the run's folder, which may be absent
    details: str | None = Field(None, pattern=r"^details-\w+\.npz$")
    command: str = ""  # what remakes it: a shell line, or a Python call

    @property
    def ok(self) -> bool:
        return self.status == "ok"

    @property
    def own(self) -> bool:
        """Whether the model was tested on the dataset and grid that it trained on."""
        return (self.test_dataset, self.test_resolution) == (self.dataset, self.resolution)


@dataclass(frozen=True)
class Details:
    """What the figures show of one row."""

    x: NDArray[np.float64]
    time: NDArray[np.float64]  # (T,) the predicted times
    error_by_time: NDArray[np.float64]  # (T,) mean relative L2
    error_spectrum: NDArray[np.float64]  # (modes,) rms amplitude over the test samples
    truth_spectrum: NDArray[np.float64]
    example_samples: NDArray[np.int64]  # (3,) the best, the median and the worst
    example_errors: NDArray[np.float64]  # (3,)
    example_inputs: NDArray[np.float32]  # (3, x)
    example_truths: NDArray[np.float32]  # (3, x) at the last time
    example_predictions: NDArray[np.float32]

    def save(self, path: Path) -> None:
        with whole_file(path, force=True) as draft:
            np.savez(draft, **vars(self))

    @classmethod
    def read(cls, path: Path) -> Self:
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{field.name: arrays[field.name] for field in fields(cls)})


def read_rows(folder: Path) -> list[Row]:
    path = folder / INDEX
    if not path.is_file():
        raise UserError(f"{folder} holds no {INDEX}. Name a folder that `mcno bench` wrote.")
    try:
        index = json.loads(path.read_bytes())
        if index["format"] > FORMAT:
            raise UserError(f"{path} has format {index['format']}, which needs a newer mcno.")
        return [Row.model_validate(row) for row in index["rows"]]
    except (ValidationError, ValueError, KeyError, TypeError) as error:
        reason = " ".join(str(error).splitlines()[:3])
        raise UserError(f"{path} is damaged ({reason}). Delete it and run the bench again.") from None


def write_rows(folder: Path, rows: Iterable[Row]) -> None:
    lines = ",\n".join(row.model_dump_json() for row in rows)
    write_text(folder / INDEX, f'{{"format": {FORMAT}, "rows": [\n{lines}\n]}}\n', force=True)


def write_numbers(path: Path, columns: Iterable[str], lines: Iterable[Iterable[float | None]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *lines])
    write_text(path, text.getvalue(), force=True)


def read_curve(run: Path) -> NDArray[np.float64]:
    """(epochs, 4), by `CURVE_COLUMNS`; `val_rel_l2` is NaN in the epochs that were not validated."""
    return np.loadtxt(run / "curve.csv", delimiter=",", skiprows=1, ndmin=2)
