import numpy as np
import pytest

from hiermc import Gaussian, InputError, Measured, Model, Normal, Simulation
from hiermc.job import load_job, simulate_job
from hiermc.readers import write_catalogue
from tests.runner.jobs import CLUSTER, DISTANCES, GALAXY, SHARED, needs_shared

ERROR = "sources.measured.distance.error"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["truth.alpha=-1"], "truth: these values make no distribution.*'alpha' is -1"),
        ([f"{ERROR}=beta", "priors.beta=[0, 1]", "truth.beta=-1"], "truth.beta: is an error"),
        ([f"{ERROR}=-1"], "not negative"),
        (["truth=null"], "need a true value for alpha"),
        (["truth.alfa=1"], "Did you mean 'alpha'"),
        (["priors.alpha={model: normal, of: b, mean: 0, sd: 1}"], "priors.alpha: this is a prior on b"),
        (["priors.beta=[0, 1]"], "priors.beta: nothing uses"),
        (["population.0.self=1"], "population.0.self: unknown slot"),
        (["population.0.sd=alpah"], "population.0.sd: 'alpah' has no prior. Did you mean 'alpha'"),
        (["population.0.sd=alpha^2"], r"population.0.sd: .*Write a power as \*\*"),
        (["population.0.max=3*alpah"], "population.0.max: 'alpah' has no prior"),
        (["population.0.min='0'"], "population.0.min: .*Remove the quotes"),
        ([f"{ERROR}='0.1'"], "Remove the quotes"),
        ([f"{ERROR}=bta", "priors.beta=[0, 1]"], "error: 'bta' has no prior. Did you mean 'beta'"),
        (["sources.measured.distance.offset=inf"], "offset: must be finite"),
        (["population.0.of=distnce"], "Did you mean 'distance'"),
    ],
)
def test_a_bad_job_is_explained(overrides, message):
    with pytest.raises(InputError, match=message):
        load_job(DISTANCES, overrides)


def test_a_true_width_may_be_zero():
    true = simulate_job(CLUSTER, ["truth.dispersion=0", "truth.members=1"]).numbers("velocity_true")
    np.testing.assert_array_equal(true, 45)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"sources": "stars.csv"}, "read_catalogue"),
        ({"likelihood": "gaussian"}, "likelihood: expected"),
        ({"population": None}, "population: expected"),
        ({"priors": [0, 1]}, "priors: expected"),
        ({"truth": {"s": "1"}}, "truth.s: expected a number"),
    ],
)
def test_a_slip_in_python_is_explained(changes, message):
    parts = {
        "sources": Simulation(1e1),
        "likelihood": Gaussian({"x": Measured(error=1)}),
        "population": Normal(of="x", mean=0, sd="s"),
        "priors": {"s": [0, 5]},
        "truth": {"s": 1},
    }
    assert len(Model(**parts)) == 10
    with pytest.raises(InputError, match=message):
        Model(**parts | changes)


def galaxy_from_file(folder, change, *overrides):
    catalogue = simulate_job(GALAXY, ["sources.simulate.n=200"])
    change(catalogue.columns)
    write_catalogue(catalogue, folder / "a.csv")
    from_file = ["sources.simulate=null", f"sources.file={folder / 'a.csv'}"]
    own_errors = [f"sources.measured.{name}.error=null" for name in ("distance", "l", "b", "chirp_mass")]
    return load_job(GALAXY, [*from_file, *own_errors, *overrides]).model


def scaling(name, factor):
    return lambda columns: columns.update({key: columns[key] * factor for key in (name, f"{name}_error")})


@pytest.mark.parametrize(
    ("column", "factor", "advice"),
    [
        ("l", 180 / np.pi, "unit: deg"),
        ("b", 180 / np.pi, "unit: deg"),
        ("inverse_distance", 1e-3, "kpc"),
        ("chirp_mass", 2e30, "solar masses"),
        ("chirp_mass", 4.9e-6, "solar masses"),
    ],
)
def test_a_wrong_unit_is_refused(column, factor, advice, tmp_path):
    with pytest.raises(InputError, match=rf"row \d+.*{advice}"):
        galaxy_from_file(tmp_path, scaling(column, factor))


def test_degrees_pass_when_declared(tmp_path):
    assert len(galaxy_from_file(tmp_path, scaling("l", 180 / np.pi), "sources.measured.l.unit=deg")) == 200


@pytest.mark.parametrize("overrides", [[], [f"{ERROR}=beta", "priors.beta=[0, 0.1]"]])
def test_a_noisy_inverse_distance_near_zero_is_no_wrong_unit(overrides, tmp_path):
    def blur(columns):
        columns["inverse_distance"][:3] = -0.02, 0, 1e-4

    assert len(galaxy_from_file(tmp_path, blur, *overrides)) == 200


@needs_shared
def test_a_realistic_catalogue_passes():
    assert len(load_job(SHARED / "jobs" / "galaxy.yaml").model) == 5000
