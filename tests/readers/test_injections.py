"""Injections from plain tables and the LVK's layouts."""

import h5py
import numpy as np
import pytest

from hiermc import InputError, read_injections
from hiermc.job import load_job
from hiermc.readers.injections import LOG_DENSITY, SEMIANALYTIC_SNR
from tests.runner.jobs import SHARED, needs_shared

pytestmark = pytest.mark.usefixtures("in_folder")
MASSES = ["mass_1", "mass_ratio", "redshift"]
SPINS = ["a_1", "a_2", "cos_tilt_1", "cos_tilt_2"]
POINT_A = {"alpha": 3.4, "beta": 1.1, "mmin": 5, "mmax": 87, "lam": 0.04, "mpp": 34, "sigpp": 3.6, "delta_m": 4.8}


def lvk(layout, size=4, **searches):
    """Uniform in m1 within [10, 20], m2 within [5, 10], z below 2, and the unit ball of each spin."""
    rng = np.random.default_rng(3)
    columns = {"mass1_source": rng.uniform(10, 20, size), "mass2_source": rng.uniform(5, 10, size)}
    columns["redshift"] = np.linspace(0.1, 2, size)
    for i in "12":
        spin = rng.normal(size=(3, size))
        spin *= rng.uniform(size=size) ** (1 / 3) / np.linalg.norm(spin, axis=0)
        columns |= {f"spin{i}{axis}": values for axis, values in zip("xyz", spin, strict=True)}
    density, weights = np.full(size, 1 / (100 * (4 * np.pi / 3) ** 2)), rng.uniform(1, 2, size)
    with h5py.File("injections", "w") as file:
        if layout == "O3":
            columns |= {"sampling_pdf": density * weights, "mixture_weight": weights} | searches
            file.create_group("injections").update(columns)
            file["injections"].attrs.update(analysis_time_s=31557600 * 2, min_mass1=10, max_mass1=20, max_redshift=2)
        else:
            columns |= {LOG_DENSITY: np.log(density * weights), "weights": weights} | searches
            file["events"] = np.rec.fromarrays(list(columns.values()), names=list(columns))
            file.attrs["total_analysis_time"] = 31557600 * 2
        file.attrs["total_generated"] = size
    return "injections"


@pytest.mark.parametrize(("layout", "search"), [("O3", "ifar_a"), ("O4", "a_far")])
@pytest.mark.parametrize(
    ("parameters", "volume"),
    [
        (MASSES, 10 * np.log(2)),
        (["mass_1", "mass_2", "redshift"], 100),
        ([*MASSES, *SPINS], 40 * np.log(2)),
        ([*MASSES, "cos_tilt_1"], 20 * np.log(2)),
        ([*MASSES, "chi_eff"], 10 * np.log(2) * 0.6),
    ],
)
def test_densities_measure_the_volume_of_the_populations_coordinates(layout, search, parameters, volume):
    size = 100_000
    found = read_injections(lvk(layout, size, **{search: np.full(size, 9 if layout == "O3" else 0.1)}), parameters)
    # Uniform magnitudes from a ball have weights 1/(3a²) of no finite variance, so the smallest spins are left out.
    spins = read_injections("injections", [*MASSES, *SPINS]).table
    kept = (spins.numbers("a_1") > 0.2) & (spins.numbers("a_2") > 0.2)
    share = 0.64
    if "chi_eff" in parameters:
        kept &= abs(found.table.numbers("chi_eff")) < 0.3
        share = _share_of_effective_spins()
    assert np.mean(kept / found.table.numbers(found.draw_density)) == pytest.approx(volume * share, rel=0.03)
    assert (found.generated, found.years) == (size, 2)


def _share_of_effective_spins():
    """Of a flat density within ±0.3, the part with both magnitudes above 0.2, by binning isotropic draws."""
    rng = np.random.default_rng(4)
    a, size = rng.uniform(size=(2, 200_000)), 200_000
    q, (first, second) = rng.uniform(5, 10, size) / (10 * 2 ** rng.uniform(size=size)), a * rng.uniform(-1, 1, a.shape)
    chi_eff, edges = (first + q * second) / (1 + q), np.linspace(-0.3, 0.3, 31)
    return np.mean(np.histogram(chi_eff[a.min(0) > 0.2], edges)[0] / np.histogram(chi_eff, edges)[0])


O3 = {"ifar_a": [2, 0.5, 0, 0], "ifar_b": [np.nan, 1, 0, 0], "optimal_snr_net": [0, 20, 11, 9]}
O3["name"] = [b"o3", b"o3", b"o1", b"o2"]
O4 = {"far_a": [0.5, 2, np.inf, 9], "b_far_c": [np.nan, 1, 9, 9], "farthest": [0] * 4, SEMIANALYTIC_SNR: [0, 0, 11, 9]}


@pytest.mark.parametrize(("layout", "searches"), [("O3", O3), ("O4", O4)])
@pytest.mark.parametrize(("keys", "rows"), [({}, [0, 2]), ({"ifar": 0.9}, [0, 1, 2]), ({"ifar": 3, "snr": 8}, [2, 3])])
def test_thresholds(layout, searches, keys, rows):
    found = read_injections(lvk(layout, **searches), MASSES, **keys)
    assert list(found.table.numbers("redshift")) == list(np.linspace(0.1, 2, 4)[rows])


def test_bounds_come_from_the_file_unless_given():
    found = read_injections(lvk("O3", **O3), MASSES, bounds={"mass_1": [11, 19]}, years=5)
    assert (found.bounds, found.years) == ({"mass_1": [11, 19], "redshift": (0, 2)}, 5)


@pytest.mark.parametrize(
    ("searches", "parameters", "keys", "message"),
    [
        ({}, MASSES, {}, "no false-alarm rates"),
        (O3, MASSES, {"ifar": 9, "snr": 99}, "No injection"),
        (O3, MASSES, {"ifar": 0}, "^ifar: must be a positive"),
        (O3, MASSES, {"draw_density": "prior"}, "^draw_density: has no use"),
        (O3, MASSES[:2], {}, "needs a population of mass_1, redshift"),
        (O3, [*MASSES, "chi_p"], {}, "the population covers chi_p"),
        (O3 | {"sampling_pdf": [1, 1, 0, 1]}, MASSES, {}, "^injections: injections, row 3, column 'sampling_pdf'"),
    ],
)
def test_lvk_refusals(searches, parameters, keys, message):
    with pytest.raises(InputError, match=message):
        read_injections(lvk("O3", **searches), parameters, **keys)


def test_plain_table():
    with h5py.File("table", "w") as file:
        file.update({"mass_1_source": [3.0, 4.0], "z": [0.1, 0.2], "p": [1.0, 2.0], "total": [9]})
    keys = {"draw_density": "p", "generated": 9, "columns": {"redshift": "z"}}
    found = read_injections("table", ["mass_1", "redshift"], **keys)
    assert [list(found.table.numbers(name)) for name in ("mass_1", "redshift", "p")] == [[3, 4], [0.1, 0.2], [1, 2]]
    for change in ({"draw_density": None}, {"generated": None}, {"ifar": 1}):
        with pytest.raises(InputError, match=f"^{next(iter(change))}: "):
            read_injections("table", "mass_1", **keys | change)


@needs_shared
@pytest.mark.parametrize("file", ["injections_o3_layout.hdf5", "injections_o4_layout.hdf"])
def test_rebuilt_files_give_the_reference_detected_fraction(file):
    population = load_job(SHARED / "jobs/black_holes.yaml").model.population
    found = read_injections(SHARED / "data/gw/rebuilt" / file, population.of)
    hypers = {name: np.array(value, float) for name, value in (POINT_A | {"lamb": 2.9}).items()}
    density = np.exp(population.log_density(found.table.columns | hypers))
    assert len(found.table) == 8000
    assert np.sum(density / found.table.numbers(found.draw_density)) / found.generated == pytest.approx(
        1.48218986e-3, rel=2e-4
    )
