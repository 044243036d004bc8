import numpy as np
import pytest

from hiermc.chain import Result, load, write
from hiermc.errors import InputError
from tests.chain.records import make_record


def test_draws_sources_and_summary(tmp_path):
    record = make_record()
    write(record, tmp_path / "chain.h5")
    result = load(str(tmp_path / "chain.h5"))
    assert (result.names, result.converged, result.path) == (("centre", "depth"), True, tmp_path / "chain.h5")
    assert "depth" in result
    np.testing.assert_array_equal(result["depth"], record.draws[..., 1].ravel())
    np.testing.assert_array_equal(result.source_draws("distance"), record.sources.draws["distance"])
    table = result.sources()
    assert table.colnames == ["distance_mean", "distance_sd", "p_distance_0", "p_distance_1", "turnover"]
    np.testing.assert_array_equal(table["distance_sd"], record.sources.sd["distance"])
    result.summary()["parameters"].clear()
    assert result.summary() == record.summary


def test_unknown_names_get_help():
    result = Result(make_record(), None)
    with pytest.raises(KeyError, match="Did you mean 'depth'"):
        result["dept"]
    with pytest.raises(KeyError, match="source_draws"):
        result["distance"]
    with pytest.raises(KeyError, match="Did you mean 'distance'"):
        result.source_draws("distanse")


@pytest.mark.filterwarnings(r"ignore:\nArviZ is undergoing")
def test_arviz_needs_no_file_but_needs_draws():
    record = make_record(("draw", "depth"))
    posterior = Result(record, None).to_arviz().posterior
    assert dict(posterior.sizes) == {"chain": 3, "draw": 480}
    np.testing.assert_array_equal(posterior["draw_"][2], record.draws[2, ..., 0].ravel())
    with pytest.raises(InputError, match="warm-up"):
        Result(make_record(steps=0), None).to_arviz()
