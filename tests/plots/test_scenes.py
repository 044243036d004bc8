"""The plots of a Galaxy and of missions, from the chain files of real runs."""

import json
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.path import Path

import hiermc
from hiermc import plots
from hiermc.chain.scene import scene
from hiermc.errors import InputError
from hiermc.job import load_job
from tests.chain.records import make_record
from tests.likelihoods.lisa.jobs import LISA, model, simulated, sources
from tests.runner.jobs import DISTANCES

pytestmark = pytest.mark.filterwarnings("error")


def at_truth(job):
    """A record whose posterior is the job's truth."""
    facts, predicted = scene(job, job.priors.fixed | {name: np.full(3, h) for name, h in job.truth.items()}, seed=0)
    return replace(make_record(), facts=json.loads(json.dumps(facts, allow_nan=False)), predicted=predicted)


def test_a_lisa_chain_has_every_plot_and_no_panels_of_orientation(tmp_path):
    hiermc.run(LISA, set=sources(), output=tmp_path / "a.h5", ess=20, workers=1)
    result = hiermc.load(tmp_path / "a.h5")
    assert [path.name for path in result.plot(tmp_path)][4:] == ["galaxy.png", "detection.png"]
    labels = [panel.get_xlabel() for panel in plots.population(result.record).axes]
    assert labels == ["distance", "l", "b", "chirp_mass", "frequency"]


def test_a_galaxy_under_other_names_with_its_own_sun():
    names = ["r", "glon", "glat"]
    disk = hiermc.Galaxy(
        of=names, bulge_fraction=0, bulge_radius=1, disk_radius="R", disk_height=0.2, sun_distance="R0"
    )
    likelihood = hiermc.Gaussian(dict.fromkeys(names, hiermc.Measured(error=0.001)))
    job = hiermc.Model(hiermc.Simulation(400), likelihood, disk, {"R": [1, 4], "R0": 6}, {"R": 2})
    record = at_truth(job)
    record = replace(record, sources=replace(record.sources, mean={n: job.catalogue.numbers(n) for n in names}))
    above = plots.galaxy(record).axes[0]
    points, sun, centre = (line.get_xydata() for line in above.lines)
    assert (sun.tolist(), centre.tolist()) == ([[-6, 0]], [[0, 0]])
    assert np.abs(points.mean(0)).max() < 4 * 2 * 3**0.5 / 20
    # Half of an exponential disk lies within 1.678 scale lengths.
    half = Path.to_polygons(above.collections[0].get_paths()[3])[0]
    np.testing.assert_allclose(np.hypot(*half.T), 1.678 * 2, rtol=0.15)
    assert np.hypot(*half.T).mean() == pytest.approx(1.678 * 2, rel=0.02)


def test_detected_shares_are_those_of_simulated_catalogues():
    own = {"mission": "elisa", "noise_scale": 2}
    lines = plots.detection(at_truth(model(**own))).axes[0].lines
    assert [line.get_label().split(":")[0] for line in lines] == ["lisa", "classic", "elisa", "this job's mission"]
    catalogue = simulated(simulate={"n": 4000}, **own)
    frequency, snr = 1e3 * catalogue.numbers("frequency_true"), catalogue.numbers("snr")
    for line, threshold in ((lines[2], 3.5), (lines[3], 7)):
        expected = pytest.approx(100 * np.mean(snr >= threshold), abs=400 * (0.5 / 4000) ** 0.5)
        assert np.interp(frequency, *line.get_data()).mean() == expected
        assert float(line.get_label().split(": ")[1].split("%")[0]) == expected
    assert len(plots.detection(at_truth(model(mission="elisa", nodes=64))).axes[0].lines) == 3


@pytest.mark.parametrize("plot", [plots.galaxy, plots.detection])
def test_other_chains_store_nothing_for_them(plot):
    record = at_truth(load_job(DISTANCES).model)
    assert not record.predicted
    with pytest.raises(InputError, match="the chain"):
        plot(record)
