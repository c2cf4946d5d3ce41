"""Which figures a section gets, and the numbers in each."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcno.harness.records import CURVE_COLUMNS, Details

from .entries import Entry, canonical, grouped
from .layout import Chart, Curve, Panel
from .lines import Line, finished_on, fullest_grid, grids_of
from .sections import Section, is_number, sweep_order
from .tables import ERROR, ROLLOUT, SECONDS
from .text import number, setting

_FIRST_SEED = "Each model's first seed."
_BARS = "Bars span ± one standard deviation over the seeds. The notes of the table apply."


def charts_of(section: Section) -> list[Chart]:
    if not section.lines:
        return []
    charts = [_sweep(section)] if section.row.sweep_key else _comparisons(section)
    drawn = (replace(chart, panels=[panel for panel in chart.panels if panel.has_data]) for chart in charts)
    return [chart for chart in drawn if chart.panels]


def _comparisons(section: Section) -> Iterator[Chart]:
    lines, files = section.lines, section.files

    def by_grid(curve: Callable[[Entry], Curve | None], frame: Panel) -> list[Panel]:
        panels = []
        for size in grids_of(lines):
            curves = [(name, curve(entry)) for name, entry in finished_on(lines, size).items()]
            named = [replace(found, label=name) for name, found in curves if found]
            panels.append(replace(frame, title=f"s={size}", curves=named))
        return panels

    def cost(measure: str) -> Callable[[Entry], Curve | None]:
        def point(entry: Entry) -> Curve | None:
            spent = None if measure == "train_seconds" and entry.deterministic else entry.mean(measure)
            return Curve([spent], [_error(entry)], spread=[entry.spread() or 0]) if spent else None

        return point

    def history(column: str) -> Callable[[Entry], Curve | None]:
        def curve(entry: Entry) -> Curve | None:
            values = files.curve(entry.row)
            if values is None or values.shape[1] < len(CURVE_COLUMNS):
                return None
            epochs, measured = values[:, [0, CURVE_COLUMNS.index(column)]].T
            return Curve(epochs[np.isfinite(measured)], measured[np.isfinite(measured)])

        return curve

    def spectrum(entry: Entry) -> Curve | None:
        details = files.details(entry.row)
        return _by_mode(details.error_spectrum) if details else None

    if len(grids_of(lines)) > 1:
        yield _against_grid(lines)
    points = Panel(y_label=ERROR, log_x=True, markers=True)
    costs = {"train_seconds": "Seconds of training", "inference_seconds": "Seconds a prediction"}
    for measure, label in costs.items():
        panels = by_grid(cost(measure), replace(points, x_label=label))
        yield Chart(f"error against {label.lower()}", f"Lower left is better. {_BARS}", panels)
    epochs = Panel(x_label="Epoch", y_label="Training loss", whole_x=True)
    yield Chart(
        "learning curves",
        f"{_FIRST_SEED} A model that has its own loss shows that one.",
        by_grid(history("train_loss"), epochs),
    )
    yield Chart(
        "validation curves", _FIRST_SEED, by_grid(history("val_rel_l2"), replace(epochs, y_label=ERROR))
    )
    if section.row.task == "step":
        yield Chart("rollout", ROLLOUT, by_grid(section.rollout, Panel(x_label="Time", y_label=ERROR)))
    spectra = by_grid(spectrum, Panel(x_label="Mode", y_label="RMS amplitude of the error", log_x=True))
    spectra = [
        _with_truth(panel, section, size) for panel, size in zip(spectra, grids_of(lines), strict=True)
    ]
    yield Chart(
        "error spectra",
        f"{_FIRST_SEED} Where its error meets the grey band, a model knows nothing of that mode.",
        spectra,
    )
    for line in lines:
        yield from _predictions(line, section)


def _error(entry: Entry) -> float:
    return math.nan if (mean := entry.mean()) is None else mean


def _error_and_time(points: Mapping[str, Mapping[Any, Entry]], frame: Panel) -> list[Panel]:
    errors, times = [], []
    for name, entries in points.items():
        x, ordered = sorted(entries), [entries[place] for place in sorted(entries)]
        errors.append(Curve(x, list(map(_error, ordered)), name, [entry.spread() or 0 for entry in ordered]))
        times.append(Curve(x, [entry.mean("seconds_per_epoch") or math.nan for entry in ordered], name))
    frame = replace(frame, markers=True)
    return [replace(frame, y_label=ERROR, curves=errors), replace(frame, y_label=SECONDS, curves=times)]


def _against_grid(lines: Sequence[Line]) -> Chart:
    frame = Panel(x_label="Resolution s", log_x=True, ticks={size: str(size) for size in grids_of(lines)})
    # A sampled loss does other work in an epoch, so one curve through both kinds would show a false trend.
    curves: dict[str, dict[int, Entry]] = {}
    for line in lines:
        for size, entry in line.entries.items():
            name = f"{line.name}, sampled loss" if "sampled" in entry.marks else line.name
            curves.setdefault(name, {})[size] = entry
    panels = _error_and_time(curves, frame)
    return Chart("error and time against resolution", f"Trained and tested on each grid. {_BARS}", panels)


def _sweep(section: Section) -> Chart:
    values = sorted(
        {canonical(line.row.sweep_value): line.row.sweep_value for line in section.lines}.values(),
        key=sweep_order,
    )
    numeric = all(map(is_number, values))
    places = {canonical(value): value if numeric else index for index, value in enumerate(values)}
    several_grids = len(grids_of(section.lines)) > 1
    cells = [(line.name, size, entry) for line in section.lines for size, entry in line.entries.items()]
    curves = grouped(cells, lambda cell: f"{cell[0]}, s={cell[1]}" if several_grids else cell[0])
    points = {
        name: {places[canonical(entry.row.sweep_value)]: entry for *_, entry in group}
        for name, group in curves.items()
    }
    frame = Panel(
        x_label=section.row.sweep_key or "",
        log_x=numeric and values[0] > 0 and values[-1] / values[0] >= 8,
        ticks={places[canonical(value)]: setting(value) for value in values}
        if len(values) <= 8 or not numeric
        else {},
    )
    return Chart("error and time", _BARS, _error_and_time(points, frame))


def _with_truth(panel: Panel, section: Section, size: int) -> Panel:
    rows = (entry.row for entry in finished_on(section.lines, size).values())
    if (details := next(filter(None, map(section.files.details, rows)), None)) is None:
        return panel
    truth = replace(_by_mode(details.truth_spectrum), label="the solution", backdrop=True)
    return replace(panel, curves=[truth, *panel.curves])


def _by_mode(spectrum: NDArray[np.float64]) -> Curve:
    return Curve(np.arange(1, len(spectrum)), spectrum[1:])  # a logarithmic axis has no mode 0


def _predictions(line: Line, section: Section) -> Iterator[Chart]:
    finished = [size for size, entry in line.entries.items() if entry.finished]
    size = fullest if (fullest := fullest_grid(section.lines)) in finished else min(finished, default=None)
    if size is not None and (details := section.files.details(line.entries[size].row)):
        panels = [_example(details, index, rank) for index, rank in enumerate(("Best", "Median", "Worst"))]
        caption = f"The first seed at s={size}. A small error is magnified to show its shape."
        yield Chart(f"predictions of {line.name}", caption, panels, detail=True)


def _example(details: Details, index: int, rank: str) -> Panel:
    truth, prediction = details.example_truths[index], details.example_predictions[index]
    error, score = prediction - truth, number(float(details.example_errors[index]))
    ratio = float(np.abs(truth).max()) / (float(np.abs(error).max()) or math.inf)
    zoom = 10 ** math.floor(math.log10(ratio)) if 1 < ratio < math.inf else 1
    return Panel(
        title=f"{rank}: {score}, sample {details.example_samples[index]}",
        x_label="x",
        y_label=f"u, and error × {zoom:g}" if zoom > 1 else "u",
        log_y=False,
        curves=[
            Curve(details.x, truth, "truth", backdrop=True),
            Curve(details.x, prediction, "prediction"),
            Curve(details.x, zoom * error, "error"),
            Curve(details.x, details.example_inputs[index], "input", faint=True),
        ],
    )
