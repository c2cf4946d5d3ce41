"""What a bench computes, held against plain NumPy."""

import csv
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
import xarray

import mcno
import pdegen
from pdegen import store

TINY_MCNO = {"mcno.width": 8, "mcno.samples": 6}


def weights(folder, row):
    return (folder / row.run / "model.safetensors").read_bytes()


def values(path):
    return xarray.load_dataset(path)["u"].values.astype(float)


def relative(error, truth):
    return np.linalg.norm(error, axis=-1) / np.linalg.norm(truth, axis=-1)


def rewritten(path, output, change):
    with store.Reader(path) as reader:
        header, u = reader.header, reader.read(slice(None))
    change(u)
    with store.create(output, header) as writer:
        writer.append(u)
    return output


def test_measures_of_the_identity_equal_those_worked_out_by_hand(bench, data, tmp_path):
    (row,) = bench("identity", resolutions=32).rows
    u = values(data)[-10:, :, ::2]
    error, truth = u[:, 0] - u[:, -1], u[:, -1]
    errors, k = relative(error, truth), np.fft.fftfreq(32, 1 / 32)
    h1 = relative(np.fft.fft(error) * np.hypot(1, k), np.fft.fft(truth) * np.hypot(1, k))
    middle = relative(np.fft.fft(error) * ((abs(k) >= 5) & (abs(k) <= 12)), np.fft.fft(truth))
    drift = abs(error.mean(-1)) / np.sqrt((truth**2).mean(-1))
    assert (row.rel_l2, row.median_rel_l2, row.worst_rel_l2, row.rel_h1, row.mid_band, row.mean_drift) == (
        pytest.approx(
            (errors.mean(), np.median(errors), errors.max(), h1.mean(), middle.mean(), drift.mean())
        )
    )
    assert row.label_error == pytest.approx(xarray.load_dataset(data)["error"][-10:].mean())
    (listing,) = (tmp_path / "results" / row.run).glob("errors-*.csv")
    lines = list(csv.DictReader(listing.read_text().splitlines()))
    assert [int(line["sample"]) for line in lines] == list(range(30, 40))
    assert [float(line["rel_l2"]) for line in lines] == pytest.approx(errors)


def test_linear_equals_least_squares_on_the_training_samples_alone(bench, data):
    (row,) = bench("linear", val=5, resolutions=32).rows
    a, u = (np.fft.rfft(values(data)[:, time, ::2]) for time in (0, -1))
    factors = np.array([np.linalg.lstsq(a[:25, [k]], u[:25, k])[0][0] for k in range(17)])
    factors[0] = 0  # the mean is rounding noise
    errors = relative(np.fft.irfft(a * factors - u), np.fft.irfft(u))
    assert (row.val_rel_l2, row.rel_l2) == pytest.approx((errors[25:30].mean(), errors[30:].mean()), rel=1e-4)


def test_step_task_scores_the_predicted_frames_of_the_rollout(bench, data, tmp_path):
    class Halve(torch.nn.Module):
        def forward(self, a):
            return a / 2

    (row,) = bench(mcno.ModelSpec(Halve, closed_form=True), task="step").rows
    u = values(data)[-10:]
    by_time = [relative(u[:, 0] / 2**t - u[:, t], u[:, t]).mean() for t in (1, 2, 3)]
    assert row.rel_l2 == pytest.approx(np.mean(by_time))
    assert np.load(tmp_path / "results" / row.run / row.details)["error_by_time"] == pytest.approx(by_time)


@pytest.mark.parametrize("settings", [{}, {"train.optimizer": "soap"}, {"train.residual": True}])
def test_fno_learns_more_than_the_linear_map(bench, settings):
    settings = settings | {"fno.width": 16, "train.batch": 5}
    network, floor = bench(["fno", "linear"], epochs=25, set=settings).rows
    assert network.rel_l2 < floor.rel_l2 / 2


def test_test_targets_change_no_weight(bench, data, tmp_path):
    def spoil(u):
        u[30:, 1:] *= -3

    other = rewritten(data, tmp_path / "small.nc", spoil)
    settings = {"set": TINY_MCNO | {"train.residual": True}, "val": 4}
    (first,) = bench("mcno", output=tmp_path / "a", **settings).rows
    (second,) = bench("mcno", other, output=tmp_path / "b", **settings).rows
    assert weights(tmp_path / "a", first) == weights(tmp_path / "b", second)
    assert first.rel_l2 != second.rel_l2


def test_a_test_sample_that_repeats_a_training_input_is_left_out(bench, data, tmp_path):
    def plant(u):
        u[35] = u[2]

    (row,) = bench("identity", rewritten(data, tmp_path / "twice.nc", plant)).rows
    assert (row.test, row.left_out) == (9, 1)


def test_test_on_leaves_out_the_draws_that_were_trained_on(bench, tmp_path):
    def made(name, **options):
        return pdegen.generate("burgers", tmp_path / name, samples=34, resolution=128, **options)

    rough, fresh = made("rough.nc", set={"prior.gamma": 1.9}), made("fresh.nc", seed=1)
    rows = {row.test_dataset: row for row in bench("identity", test_on=[rough, fresh], val=3).rows}
    assert [(rows[name].test, rows[name].left_out) for name in ("rough", "fresh")] == [(4, 6), (10, 0)]
    u = values(rough)[30:, :, ::2]
    assert rows["rough"].rel_l2 == pytest.approx(relative(u[:, 0] - u[:, 1], u[:, 1]).mean())
    with pytest.raises(pdegen.UserError, match="Every test sample of rough repeats"):
        bench("identity", test_on=rough, train=34, test=6)


def test_weights_that_carry_are_tested_on_the_other_grids(bench):
    rows = bench(["linear", "deeponet"], resolutions=[32, 64]).rows
    pairs = {(row.model, row.resolution, row.test_resolution) for row in rows if not row.own}
    assert pairs == {("linear", 32, 64), ("linear", 64, 32)}
    assert all(row.ok for row in rows)


def test_a_grid_that_a_model_cannot_take_costs_one_row(bench, tmp_path):
    odd = pdegen.generate("burgers", tmp_path / "odd.nc", samples=40, resolution=50)
    board = bench(["mwt-leg", "linear"], odd)
    assert [row.status.split(":")[0] for row in board.rows] == ["skipped", "ok"]
    assert "powers of two" in board.rows[0].status
    assert not board.failed


def test_solver_does_not_apply_without_a_recipe(bench, data, tmp_path):
    with store.Reader(data) as reader:
        header, u = replace(reader.header, recipe=None, source={"format": "npy"}), reader.read(slice(None))
    with store.create(tmp_path / "bare.nc", header) as writer:
        writer.append(u)
    solver, linear = bench(["solver", "linear"], tmp_path / "bare.nc").rows
    assert "does not apply" in solver.status
    assert linear.ok
    assert linear.label_error is None


def test_sweeps_vary_one_key_and_run_other_models_once(bench):
    sweep = {"mcno.samples": [3, 5], "mcno.train.lr": [0.1]}
    rows = bench(["mcno", "linear"], set={"mcno.width": 4}, sweep=sweep).rows
    assert [(row.model, row.sweep_key, row.sweep_value) for row in rows] == [
        ("mcno", "mcno.samples", 3),
        ("mcno", "mcno.samples", 5),
        ("mcno", "mcno.train.lr", 0.1),
        ("linear", None, None),
    ]
    assert rows[1].parameters - rows[0].parameters == 2 * 4 * 4**2
    assert [row.training["lr"] == 0.1 for row in rows[:3]] == [False, False, True]


def test_a_recipe_sweep_generates_each_dataset(bench):
    sweep, small = {"data.equation.viscosity": [0.1, 1.0]}, {"data.samples": 40, "data.domain.resolution": 64}
    thin, thick = bench("identity", "burgers", set=small, sweep=sweep).rows
    assert thin.data_key != thick.data_key
    assert thick.rel_l2 > 2 * thin.rel_l2


def test_settings_rank_from_protocol_to_model(bench, net_file, tmp_path):
    (tmp_path / "ours.toml").write_text(
        'base = "Paper"\n[aliases]\nslim = "fno"\n[train]\nbatch = 7\n'
        "[models.slim]\nwidth = 4\n[models.Net]\nwidth = 2\ntrain.lr = 0.25\ntrain.batch = 3\n"
    )
    net, slim = bench(
        [f"{net_file}:Net", "slim"], protocol=tmp_path / "ours.toml", set={"Net.train.batch": 4}
    ).rows
    assert (net.options, net.training["lr"], net.training["batch"]) == ({"width": 2}, 0.25, 4)
    assert (slim.options, slim.training["batch"], slim.training["decay_every"]) == ({"width": 4}, 7, 50)
    assert (net.protocol, net.epochs, net.marks) == ("ours", 2, ("custom",))


def test_paper_gives_mcno_75_samples_on_kdv(bench, tmp_path):
    small = {"prior.modes": 4, "solver.tolerance": 1e-2}
    kdv = pdegen.generate("kdv", tmp_path / "kdv.nc", samples=4, resolution=16, set=small)
    (row,) = bench("mcno", kdv, protocol="paper", train=2, test=2, epochs=1).rows
    assert row.parameters == 25_281 + 16_384 * 75


def test_sampled_and_capped_rows_are_marked(bench):
    settings = TINY_MCNO | {"fno.width": 4, "train.max_minutes": 0.005}
    sampled, whole = bench(["mcno", "fno"], loss_points=8, epochs=10**6, set=settings).rows
    assert (sampled.loss_points, whole.loss_points) == (8, None)
    assert ({*sampled.marks}, {*whole.marks}) == ({"custom", "capped", "sampled"}, {"custom", "capped"})
    assert 1 <= whole.epochs < 10**6


def test_a_diverging_run_fails_and_the_others_finish(bench):
    board = bench(["mcno", "linear"], set=TINY_MCNO | {"mcno.train.lr": 1e12})
    assert "diverged" in board.rows[0].status
    assert board.failed == board.rows[:1]
    assert math.isfinite(board.rows[1].rel_l2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "fon"}, "Did you mean 'fno'"),
        ({"dataset": "burger"}, "Did you mean 'burgers'"),
        ({"protocol": "papr"}, "Did you mean 'paper'"),
        ({"set": {"mcno.sample": 3}}, "Did you mean 'mcno.samples'"),
        ({"set": {"mcno.samples": -3}}, "mcno.samples = -3 is not valid"),
        ({"set": {"mcno.samples": "many"}}, "mcno.samples = 'many' is not valid"),
        ({"set": {"mcno.interpolation": "cubic"}}, "'linear' or 'nearest'"),
        ({"set": {"mcno.train.lrr": 1}}, "Did you mean 'train.lr'"),
        ({"set": {"mnco.width": 1}}, "Did you mean 'mcno'"),
        ({"set": {"fno.width": 1}}, "names no model of this bench"),
        ({"set": {"data.equation.viscosity": -1}}, "viscosity"),
        ({"epochs": 0}, "epochs = 0 is not valid"),
        ({"resolutions": [48]}, "48 does not divide"),
        ({"train": 31}, "too few for 31 to train and 10 to test"),
        ({"val": 30}, "leaves nothing to train on"),
        ({"seeds": 0}, "--seeds must be between"),
        ({"rerun": "fno"}, "Unknown model to rerun"),
        ({"models": "nowhere.py:Net"}, "nowhere.py does not exist"),
        ({"dataset": "nowhere.nc"}, "nowhere.nc does not exist"),
    ],
)
def test_a_mistake_is_named_and_writes_nothing(bench, tmp_path, options, message):
    with pytest.raises(pdegen.UserError, match=message):
        bench(**{"models": "mcno"} | options)
    assert not list(tmp_path.iterdir())


def test_a_foreign_results_file_is_not_replaced(bench, tmp_path):
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(pdegen.UserError, match="already exists"):
        bench("linear", output=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "mine"


def test_the_caption_says_how_a_lone_model_with_its_own_settings_was_trained(bench, capsys, tmp_path):
    for model, said in (("fno", False), ("mcno-lattice", True)):
        bench(model, output=tmp_path / model).print()
        assert ("unless noted: 2 epochs, batch 20, SOAP" in " ".join(capsys.readouterr().out.split())) == said


def test_an_annotation_that_only_a_type_checker_can_resolve(bench, net_file):
    net_file.write_text(net_file.read_text().replace("width: int", "width: Unimported"))
    (row,) = bench(f"{net_file}:Net", set={"Net.width": 3}).rows
    assert (row.status, row.parameters) == ("ok", 22)


@pytest.mark.parametrize(
    ("change", "shown"),
    [({"seed": 3}, True), ({"equation.viscosity": 0.2}, False), ({"prior.tau": 7}, False)],
)
def test_a_published_figure_needs_the_published_problem_and_not_just_its_name(bench, tmp_path, change, shown):
    path = pdegen.generate("burgers", tmp_path / "burgers.nc", samples=40, resolution=256, set=change)
    assert ("(0.0064)" in str(bench("mcno", path, protocol="paper", epochs=1, set=TINY_MCNO))) == shown
