from dataclasses import replace

import matplotlib
import numpy as np
import pytest
from matplotlib.image import imread

from hiermc import plots
from hiermc.chain import Result
from hiermc.diagnostics import summarise
from hiermc.errors import InputError
from hiermc.measurement import Measurement
from tests.chain.records import make_record

pytestmark = pytest.mark.filterwarnings("error")
PLOTS = [plots.corner, plots.trace, plots.population, plots.shrinkage]


def arrows(panel):
    return {line.get_label(): sorted(line.get_xdata()) for line in panel.lines if line.get_label().endswith("limit")}


def stamped(figure):
    return "NOT CONVERGED" in [text.get_text() for text in figure.texts]


def test_all_files_are_written_with_names_as_text_and_no_global_change(tmp_path):
    from matplotlib import pyplot

    before = dict(dict.items(matplotlib.rcParams))
    paths = Result(make_record(("$\\bad_{$", "b"), parameter="$d_^$"), None).plot(tmp_path / "new")
    assert [path.name for path in paths] == ["corner.png", "trace.png", "population.png", "shrinkage.png"]
    assert all(imread(path).std() > 0 for path in paths)
    assert dict(dict.items(matplotlib.rcParams)) == before
    assert not pyplot.get_fignums()


@pytest.mark.parametrize("plot", PLOTS)
def test_only_unconverged_runs_are_stamped_and_warm_up_is_refused(plot):
    assert not stamped(plot(make_record()))
    short = plot(make_record(("a",), steps=1, sources=1))
    short.draw_without_rendering()
    assert stamped(short)
    with pytest.raises(InputError, match="warm-up"):
        plot(make_record(steps=0))


def test_constant_columns_and_exact_sources(tmp_path):
    record = make_record()
    record.draws[..., 1] = 3.0
    summary = summarise(record.names, record.draws, target_ess=1, seconds=1, sources=50, truth={}, bounds={})
    same, exact = np.full(50, 2.0), np.zeros(50)
    sources = replace(record.sources, mean={"distance": same}, sd={"distance": exact}, draws={})
    measurements = {"distance": Measurement(same, exact, "linear")}
    record = replace(record, summary=summary, sources=sources, measurements=measurements, curves={})
    assert len(plots.save_all(record, tmp_path)) == 4


def test_sources_without_measured_values_have_no_shrinkage(tmp_path):
    record = replace(make_record(("a",)), measurements={})
    assert "shrinkage.png" not in [path.name for path in plots.save_all(record, tmp_path)]
    with pytest.raises(InputError, match="no measured values"):
        plots.shrinkage(record)


def test_a_truth_far_from_the_draws_is_in_view():
    record = make_record()
    record.summary["parameters"]["centre"]["truth"] = 2.0
    marginal, joint, other = Result(record, None).corner().axes
    for panel in (marginal, joint):
        assert [list(line.get_xdata()) for line in panel.lines] == [[2, 2]]
        assert panel.get_xlim()[1] > 2
    assert not other.lines


def test_draws_out_of_view_are_counted():
    record = make_record(("a",))
    record.draws[0, 0] += 100
    assert [text.get_text() for text in plots.corner(record).axes[0].texts] == ["4% out of view"]


def test_negative_parallaxes_are_counted_and_the_rest_become_distances():
    record = make_record(sources=400)
    parallax = record.measurements["distance"].value
    figure = plots.population(record)
    assert figure.axes[0].get_title("right") == f"{np.sum(parallax <= 0)} of 400 measurements give no distance"
    [(heights, edges, _)] = [patch.get_data() for patch in figure.axes[0].patches if patch.get_label() == "measured"]
    widths = np.diff(np.log10(edges) if figure.axes[0].get_xscale() == "log" else edges)
    np.testing.assert_allclose(400 * heights * widths, np.histogram(1 / parallax, edges)[0])


@pytest.mark.parametrize("sides", [[-1, -1, 1, 0, 0], [-1, -1, 1, 1, 1]])
def test_limits_are_arrows_and_not_values(sides):
    parallax, side = np.array([0.5, 0.8, 1.5, 1.0, 1.2]), np.array(sides)
    limited = {"distance": Measurement(parallax, np.full(5, 0.1), "inverse", side)}
    record = replace(make_record(sources=5), measurements=limited)

    [panel] = plots.population(record).axes
    assert arrows(panel)["lower limit"] == [1.25, 2]  # of the distance
    [(heights, edges, _)] = [patch.get_data() for patch in panel.patches if patch.get_label() == "measured"]
    np.testing.assert_array_equal(heights > 0, np.histogram(1 / parallax[side == 0], edges)[0] > 0)

    [panel] = plots.shrinkage(record).axes
    assert arrows(panel) == {"upper limit": [0.5, 0.8], "lower limit": sorted(parallax[side > 0])}
    across = panel.containers[0].lines[2][0].get_segments()
    assert sum(len(bar) > 0 for bar in across) == sides.count(0)


def test_shrinkage_thins_a_large_catalogue_and_keeps_pairs_together():
    record = make_record(sources=5000)
    value, mean = plots.shrinkage(record).axes[0].lines[0].get_data()
    pairs = dict(zip(record.measurements["distance"].value, record.sources.mean["distance"], strict=True))
    assert len(value) == 300
    assert [pairs[each] for each in value] == list(mean)
