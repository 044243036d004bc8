import numpy as np
from scipy import stats

import hiermc
from hiermc import Gaussian, Measured, Model, Normal, Simulation
from hiermc.job import simulate_job
from hiermc.readers import write_catalogue
from tests.runner.jobs import DISTANCES, SMALL, assert_same_draws


def test_sources_and_noise_follow_the_model():
    catalogue = simulate_job(DISTANCES)
    true = catalogue.numbers("distance_true")
    assert stats.kstest(true, stats.halfnorm(scale=2).cdf).pvalue > 0.001
    assert stats.kstest(catalogue.numbers("inverse_distance") - 1 / true, stats.norm(scale=0.05).cdf).pvalue > 0.001


def test_the_seed_alone_sets_the_sources():
    first, quiet, other = (
        simulate_job(DISTANCES, [override]).numbers("distance_true")
        for override in ("sampler.seed=5", "sources.simulate.noise=false", "sources.simulate.seed=5")
    )
    np.testing.assert_array_equal(first, quiet)
    assert not np.isin(first, other).any()


def test_a_larger_catalogue_begins_with_the_smaller_one():
    small, large = (simulate_job(DISTANCES, {"sources.simulate.n": n}) for n in (200, 700))
    np.testing.assert_array_equal(small.numbers("inverse_distance"), large.numbers("inverse_distance")[:200])
    assert len(set(large.numbers("distance_true"))) == 700


def test_given_sources_keep_their_order_and_their_errors():
    true, error = np.arange(300.0), np.linspace(1e-3, 1e-2, 300)
    simulation = Simulation(file={"x": true, "x_error": error})
    catalogue = Model(
        simulation, Gaussian({"x": Measured()}), Normal(of="x", mean=0, sd="s"), {"s": [1, 500]}
    ).catalogue
    np.testing.assert_array_equal([catalogue.numbers("x_true"), catalogue.numbers("x_error")], [true, error])
    assert stats.kstest((catalogue.numbers("x") - true) / error, "norm").pvalue > 0.001


def test_a_written_catalogue_gives_the_same_run(tmp_path):
    write_catalogue(simulate_job(DISTANCES, SMALL), tmp_path / "a.csv")
    from_file = [*SMALL, "sources.simulate=null", f"sources.file={tmp_path / 'a.csv'}"]
    assert_same_draws(
        hiermc.run(DISTANCES, set=from_file, output=tmp_path / "file.h5", workers=1),
        hiermc.run(DISTANCES, set=SMALL, output=tmp_path / "simulated.h5", workers=1),
    )


def test_like_keeps_each_rows_error_with_its_covariate():
    like = {"x_error": [0.001, 0.002, 0.003], "age": [10, 20, 30]}
    population = Normal(of="x", mean="age", sd="s")
    model = Model(Simulation(30, like=like), Gaussian({"x": Measured()}), population, {"s": [0, 1]}, {"s": 0.01})
    assert set(model.catalogue.numbers("age")) == {10, 20, 30}
    np.testing.assert_allclose(model.catalogue.numbers("x"), 1e4 * model.catalogue.numbers("x_error"), atol=0.1)
