import csv
import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcno import Leaderboard
from mcno.reporting.merging import merged
from tests.mcno.reporting.made_up import CLOSED_FORM, TRAINING, results, row, seeds


@pytest.fixture
def board(tmp_path):
    return lambda rows, **options: Leaderboard.read(results(tmp_path, rows, **options))


def prose(board):
    return " ".join(str(board).split())


def line_of(board, start):
    return next(line for line in str(board).splitlines() if line.startswith(start)).split()


def test_a_line_holds_error_spread_time_and_parameters(board):
    shown = board(seeds("fno", [0.02, 0.021, 0.022]) + seeds("mcno", [0.010, 0.011, 0.012]))
    assert line_of(shown, "mcno") == ["mcno", "*", "0.0110", "±", "0.0010", "1.25", "1,663,681"]
    assert line_of(shown, "label error") == ["label", "error", "2.00e-7"]
    assert str(shown).index("mcno") < str(shown).index("fno")
    assert "Protocol quick: 50 epochs of Adam." in prose(shown)


@pytest.mark.parametrize(
    ("fields", "note"),
    [
        (
            {"marks": ("shrunk",), "options": {"width": 8}},
            "Shrunk: smaller than the published model (width=8).",
        ),
        ({"marks": ("capped",), "epochs": 7}, "Capped: a time limit cut training to 7 epochs."),
        (
            {"marks": ("sampled",), "loss_points": 128},
            "Sampled: the training loss was taken at 128 points a step.",
        ),
        ({"marks": ("custom",), "changed": {"width": 8}}, "Set for this model alone: width=8."),
        ({"epochs": 9}, "Trained with epochs=9 (not 50)."),
        ({"training": TRAINING | {"lr": 0.1}}, "Trained with lr=0.1 (not 0.001)."),
        ({"hardware": "H100"}, "Timed on H100, 2 threads."),
        ({"threads": 1}, "Timed on Test CPU, 1 thread."),
        ({"status": "failed: the loss diverged", "rel_l2": None}, "Failed: the loss diverged."),
        ({"status": "skipped: it takes powers of 2", "rel_l2": None}, "Skipped: it takes powers of 2."),
        ({"rel_l2": 1e-8}, "Below the labels' own error"),
    ],
)
def test_whatever_sets_a_row_apart_is_noted(board, fields, note):
    shown = board([row("odd", **fields), row("b"), row("c"), row("linear", **CLOSED_FORM)])
    assert line_of(shown, "odd")[1] == "[a]"
    assert f"[a] {note}" in prose(shown)
    assert prose(shown).count("[") == 2


def test_failed_seeds_are_counted_and_not_averaged(board):
    shown = board([*seeds("a", [0.1, 0.3]), row("a", None, seed=2, status="failed: out of memory")])
    assert line_of(shown, "a ")[2] == "0.200"
    assert "1 of 3 seeds failed" in prose(shown)
    assert [each.seed for each in shown.failed] == [2]


def test_two_setups_of_one_model_are_not_seeds(board):
    narrow, wide = row("a", 0.1, options={"width": 8}), row("a", 0.3, seed=1, options={"width": 64})
    assert line_of(board([narrow, wide]), "a (width=64)")[2] == "0.300"
    edited = board([row("a", 0.1), row("a", 0.3, seed=1, setup_key="edited")])
    assert line_of(edited, "a (version 2)")[3] == "0.300"


def test_different_data_protocols_and_tasks_get_their_own_titles(board):
    others = [
        {},
        {"train": 100, "data_key": "few"},
        {"data_key": "other"},
        {"protocol": "tuned"},
        {"task": "step"},
    ]
    titles = [
        line
        for line in str(board([row(**each) for each in others])).splitlines()
        if line.startswith("burgers")
    ]
    assert len(set(titles)) == 5
    assert "burgers, protocol quick (100 train, 100 test)" in titles


def test_published_figures_stand_beside_the_paper_protocol_only(board):
    kdv = board([row("mcno", 0.0091, protocol="paper", dataset="kdv", resolution=128)])
    assert line_of(kdv, "mcno")[1:5] == ["0.00910", "(0.0070)", "1.25", "(0.36)"]
    assert "other draws" in prose(kdv)
    assert "nearly linear" in prose(kdv)
    assert "(0.0183)" in str(board([row("fno-2020", protocol="paper")]))
    for fields in ({"protocol": "quick"}, {"dataset": "mine"}, {"task": "step"}, {"model": "fno"}):
        assert "published" not in str(board([row(**{"protocol": "paper", **fields})]))


def test_transfers_have_their_own_tables_and_file(board, tmp_path):
    foreign = row(error=0.3, test_dataset="shock", test_key="shock", test=60, left_out=40)
    shown = board([row(error=0.1), row(error=0.2, test_resolution=512), foreign])
    _, grids, other = re.split("other grids, trained at s=256|tested on shock", prose(shown))
    assert "mcno 0.100 0.200 " in grids
    assert "mcno 0.300 " in other
    assert "trained on them: 40." in other
    assert "0.300" in str(shown.only(lambda each: not each.own))

    shown.write(tmp_path)
    header, *own = csv.reader((tmp_path / "results.csv").read_text().splitlines())
    assert " ".join(header).startswith(
        "dataset model resolution seed status rel_l2 seconds_per_epoch parameters protocol epochs "
        "loss_points device"
    )
    assert [line[5] for line in own] == ["0.1"]
    transfers = csv.DictReader((tmp_path / "transfer.csv").read_text().splitlines())
    assert [line["rel_l2"] for line in transfers] == ["0.2", "0.3"]


def test_a_sweep_is_ordered_by_value(board):
    shown = board([row(error=1 / n, sweep_key="mcno.samples", sweep_value=n) for n in (100, 25, 50)])
    assert re.findall(r"mcno +(\d+) +([\d.]+)", str(shown)) == [
        ("25", "0.0400"),
        ("50", "0.0200"),
        ("100", "0.0100"),
    ]


def test_a_data_sweep_is_one_table_with_a_winner_for_each_value(board):
    rows = []
    for tau, best in ((2, "a"), (5, "b")):
        swept = {
            "dataset": f"kdv (seed=1, prior.tau={tau})",
            "sweep_key": "data.prior.tau",
            "sweep_value": tau,
        }
        for model in "ab":
            rows += seeds(model, [0.100, 0.101] if model == best else [0.500, 0.501], **swept)
    text = str(board(rows))
    assert text.count("kdv (seed=1), protocol quick, sweep of data.prior.tau") == 1
    assert re.findall(r"^(\w) +(\d) +\*", text, re.MULTILINE) == [("a", "2"), ("b", "5")]


def test_a_rollout_is_shown_against_time(board):
    shown = board(seeds("a", [0.1, 0.3], task="step"), runs=True)
    assert "t=0.1" in str(shown)
    assert re.search(r"^a +0\.0200 .* 0\.200$", str(shown), re.MULTILINE)


@pytest.mark.parametrize("width", [20, 80, 250])
def test_no_number_is_cut_at_any_width(board, capsys, monkeypatch, width):
    grids = [256 << level for level in range(6)]
    errors = {
        (f"model-{i}", size): (101 + 10 * i + j) / 1e5 for i in range(17) for j, size in enumerate(grids)
    }
    rows = [
        each
        for (model, size), error in errors.items()
        for each in seeds(model, [error - 2e-5, error, error + 2e-5], resolution=size)
    ]
    monkeypatch.setenv("COLUMNS", str(width))
    board(rows).print()
    text = capsys.readouterr().out
    assert {f"{error:.5f}" for error in errors.values()} <= set(text.split())
    assert (text.count("0.00002"), text.count("1,663,681")) == (len(errors), 17)
    assert max(map(len, text.splitlines())) <= max(width, 30)


@given(
    st.lists(
        st.builds(
            row,
            model=st.sampled_from("ab"),
            error=st.sampled_from([0.0, 1e-9, 0.1, 1e30]),
            seed=st.integers(0, 1),
            resolution=st.sampled_from([256, 512]),
            test_resolution=st.sampled_from([256, 512]),
            test_dataset=st.sampled_from(["burgers", "burgers", "other"]),
            status=st.sampled_from(["ok", "ok", "failed: why", "skipped"]),
            sweep_key=st.sampled_from([None, None, "a.b", "data.c"]),
            sweep_value=st.sampled_from([None, 0, "x"]),
            setup_key=st.sampled_from("12"),
        ),
        max_size=30,
    )
)
def test_any_mixture_of_rows_gives_whole_tables(rows):
    shown = Leaderboard(merged({Path("absent"): rows}))
    assert bool(str(shown)) == bool(rows)
    for table in shown._main_tables:
        assert {len(line) for line in (*table.body, *table.footer)} == {len(table.columns)}


def test_the_options_of_a_shrunk_model_are_given_once(board):
    changed = {"width": 8, "train.lr": 0.1}
    shrunk = row("gno", marks=("shrunk", "custom"), options={"width": 8}, changed=changed)
    text = prose(board([row(), shrunk]))
    assert text.count("width=8") == 1
    assert "Set for this model alone: train.lr=0.1." in text
