"""From a results folder to a committed table: its rows, and no checkpoints."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import mcno
from mcno.harness.records import read_rows
from mcno.harness.results import Results
from mcno.reporting.charts import charts_of
from mcno.reporting.drawing import drawn
from mcno.reporting.run_files import Found, RunFiles
from mcno.reporting.sections import sections_of
from mcno.reporting.text import slug

TABLES = ("results.csv", "transfer.csv", "leaderboard.md")
FIGURES = ("error against seconds of training", "error and time")


def publish(runs: Path, table: Path) -> None:
    """Rows take the place of their older versions, so a table can be filled over several days."""
    results = Results(table)
    results.add(read_rows(runs), save=True)
    with tempfile.TemporaryDirectory() as written:
        mcno.Leaderboard.read(table).write(written)
        for file in Path(written).iterdir():
            if file.name in TABLES:
                shutil.copy(file, table)
    for section in sections_of(results.rows, RunFiles(Found(row, table) for row in results.rows)):
        for chart in charts_of(section):
            telling = [panel for panel in chart.panels if sum(len(curve.x) for curve in panel.curves) > 1]
            if chart.title.startswith(FIGURES) and telling:
                (picture,) = drawn(replace(chart, panels=telling), ["png"])
                (table / f"{slug(chart.title)}.png").write_bytes(picture)
