"""The committed tables, against the searches and the protocol that they say they come from."""

import csv
import json
from pathlib import Path

import pytest

import mcno
from mcno.harness.protocol import load_protocol

DATASETS = Path(__file__).parents[1] / "datasets"


def folders_with(name):
    folders = sorted(path.parent for path in DATASETS.glob(f"*/*/{name}"))
    return pytest.mark.parametrize("folder", folders, ids=lambda path: f"{path.parent.name}/{path.name}")


@folders_with("search.csv")
def test_the_protocol_and_the_table_have_each_models_best_trial(folder):
    trials = list(csv.DictReader((folder / "search.csv").read_text().splitlines()))
    models = [trial["model"] for trial in trials]
    assert len({models.count(model) for model in models}) == 1, "every model gets as many trials"
    trials.sort(key=lambda trial: -float(trial["val_rel_l2"]))
    best = {trial["model"]: json.loads(trial["settings"]) for trial in trials}
    protocol = load_protocol("tuned").built_in
    for model, settings in best.items():
        assert settings.items() <= protocol.settings_of(model, folder.parent.name).items()
    for row in mcno.Leaderboard.read(folder).rows:
        used = row.options | {f"train.{key}": value for key, value in row.training.items()}
        assert not row.training or best[row.model].items() <= used.items()


@folders_with("results.csv")
def test_a_table_shows_every_row_and_none_failed(folder):
    rows = [row for row in mcno.Leaderboard.read(folder).rows if row.own]
    listed = csv.DictReader((folder / "results.csv").read_text().splitlines())
    assert sorted(float(line["rel_l2"]) for line in listed) == sorted(row.rel_l2 for row in rows)
    table = (folder / "leaderboard.md").read_text()
    assert all(f"| {row.model} " in table for row in rows)
