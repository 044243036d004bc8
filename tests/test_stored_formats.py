"""The chain and the study of each format, which scripts/store_formats.py wrote, open whole."""

import json
import lzma
from pathlib import Path

import arviz
import emcee
import numpy as np
import pytest

import hiermc

STORED = Path(__file__).with_name("stored")


def assert_holds(found, expected):
    """A later version may give more keys, and its arithmetic may round differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_holds(found[key], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        assert found == (
            pytest.approx(expected, rel=1e-9, abs=0, nan_ok=True) if isinstance(expected, float) else expected
        )


def opened(path, folder, scratch):
    result, expected = hiermc.load(path), json.loads((folder / "expected.json").read_text())
    assert_holds(result.summary(), expected["summary"])
    assert "centre" in repr(result)
    assert {plot.name for plot in result.plot(scratch)} >= set(expected["plots"])
    return result, expected


@pytest.mark.parametrize("folder", ["chain_1"])
def test_a_stored_chain(folder, tmp_path):
    path = tmp_path / "chain.h5"
    path.write_bytes(lzma.decompress((STORED / folder / "chain.h5.xz").read_bytes()))
    result, expected = opened(path, STORED / folder, tmp_path)
    assert_holds({name: result[name][::97] for name in result.names}, expected["draws"])
    assert_holds(result.sources(), expected["sources"])
    assert_holds(result.source_draws("x")[-1], expected["last source draw"])
    walkers = emcee.backends.HDFBackend(str(path), read_only=True).get_chain()
    for index, name in enumerate(result.names):
        np.testing.assert_array_equal(walkers[..., index].T.ravel(), result[name])
        for data in (arviz.from_netcdf(path), result.to_arviz()):
            np.testing.assert_array_equal(np.ravel(data.posterior[name]), result[name])


@pytest.mark.parametrize("folder", ["study_1"])
def test_a_stored_study(folder, tmp_path):
    study, expected = opened(STORED / folder, STORED / folder, tmp_path)
    assert_holds(study.runs(), expected["runs"])
