import json
import pickle
import subprocess
import sys
from dataclasses import asdict, replace

import emcee
import h5py
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as numpy_st

from hiermc.chain import read, read_summary, tree, write
from hiermc.errors import InputError
from tests.chain.records import AWKWARD_NAMES, make_record


@pytest.fixture
def path(tmp_path):
    write(make_record(), tmp_path / "chain.h5")
    return tmp_path / "chain.h5"


@pytest.mark.parametrize("steps", [0, 1, 60])
def test_a_record_comes_back_whole(tmp_path, steps):
    record = make_record(AWKWARD_NAMES, steps, parameter="d/σ")
    record.measurements["cut"] = record.measurements["d/σ"]._replace(side=np.arange(50) % 3 - 1.0)
    write(record, tmp_path / "new" / "chain.h5")
    found = read(tmp_path / "new" / "chain.h5")
    np.testing.assert_equal(asdict(found), asdict(record))
    assert found.sources.draws["d/σ"].dtype == np.float32
    assert read_summary(tmp_path / "new" / "chain.h5") == record.summary


def test_a_model_from_objects_has_no_job(path):
    write(replace(make_record(), job="", state={}, curves={}, measurements={}), path)
    found = read(path)
    assert (found.job, found.state, found.curves, found.measurements) == ("", {}, {}, {})


def exactly(node):
    """Equal only for trees with the same types, order, shapes and bits."""
    if isinstance(node, dict):
        return dict, [(key, exactly(value)) for key, value in node.items()]
    if isinstance(node, list | tuple):
        return type(node), [exactly(item) for item in node]
    if isinstance(node, np.ndarray | np.generic):
        return type(node), node.dtype, node.shape, node.tobytes()
    return type(node), pickle.dumps(node)


DTYPES = numpy_st.floating_dtypes() | numpy_st.integer_dtypes() | numpy_st.boolean_dtypes()
ARRAYS = numpy_st.arrays(DTYPES, numpy_st.array_shapes(min_dims=0, min_side=0, max_side=3))
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | DTYPES.flatmap(numpy_st.from_dtype)
TREES = st.recursive(
    LEAVES | ARRAYS | ARRAYS.map(np.transpose),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text() | st.integers(), inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=80)
@given(TREES)
def test_any_state_comes_back_bit_for_bit(state):
    outline, block = tree.pack(state)
    assert exactly(tree.unpack(json.loads(json.dumps(outline, allow_nan=False)), block)) == exactly(state)


def test_random_streams_continue(path):
    old, new = np.random.RandomState(1), np.random.default_rng(1)
    write(replace(make_record(), state={"old": old.get_state(), "new": new.bit_generator.state}), path)
    state, expected = read(path).state, (old.random(), new.random())
    old.set_state(state["old"])
    new.bit_generator.state = state["new"]
    assert (old.random(), new.random()) == expected


@pytest.mark.parametrize("thing", [object(), np.array([None])])
def test_a_failed_write_leaves_the_old_file(path, thing):
    before = path.read_bytes()
    with pytest.raises(TypeError, match="cannot be stored"):
        write(replace(make_record(), state={"thing": thing}), path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_emcee_sees_the_walkers_of_all_ensembles(path):
    record, backend = make_record(), emcee.backends.HDFBackend(path, read_only=True)
    assert backend.get_chain().shape == (60, 24, 2)
    np.testing.assert_array_equal(backend.get_chain()[:, 8 + 3], record.draws[1, 3])
    np.testing.assert_array_equal(backend.get_log_prob()[:, 8 + 3], record.log_prob[1, 3])
    assert backend.accepted[8 + 3] == record.accepted[1, 3]


@pytest.mark.filterwarnings("ignore:The 'phony_dims'", r"ignore:\nArviZ is undergoing")
def test_arviz_sees_ensembles_as_chains_and_blocks_nobody(path):
    import arviz

    record = make_record(AWKWARD_NAMES)
    write(record, path)
    data = arviz.from_netcdf(path)
    np.testing.assert_array_equal(data.posterior["σ"][1, 120:180], record.draws[1, 2, :, 5])
    table, ours = arviz.summary(data, round_to="none"), record.summary["parameters"].values()
    np.testing.assert_allclose(table["ess_bulk"], [figures["ess"] for figures in ours])
    assert read(path).names == AWKWARD_NAMES
    write(make_record(), path)
    assert read(path).names == ("centre", "depth")


def make_newer(path):
    with h5py.File(path, "a") as file:
        file.attrs["hiermc_format"] = 2


@pytest.mark.parametrize("reader", [read, read_summary])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.unlink(), "no such chain file"),
        (lambda path: (path.unlink(), path.mkdir()), "a folder"),
        (lambda path: path.write_text("priors: {}"), "not a chain file"),
        (lambda path: path.write_text(""), "not a chain file"),
        (lambda path: h5py.File(path, "w").close(), "not a chain file that hiermc wrote"),
        (lambda path: path.write_bytes(path.read_bytes()[:20_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b'"seconds": 1', b'"seconds": 2')), "damaged"),
        (make_newer, "format is 2.*Upgrade"),
    ],
)
def test_a_bad_file_is_explained(path, reader, spoil, message):
    spoil(path)
    with pytest.raises(InputError, match=rf"chain\.h5: .*{message}"):
        reader(path)


def test_one_changed_draw_is_noticed(path):
    path.write_bytes(path.read_bytes().replace(make_record().draws[1, 1, 1, 1].tobytes(), bytes(8)))
    with pytest.raises(InputError, match="damaged"):
        read(path)


def test_reading_a_summary_imports_nothing_heavy(path):
    script = "import sys, hiermc.chain as chain; chain.read_summary(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True, check=True)
    assert not {"scipy", "astropy", "matplotlib", "emcee", "arviz_stats"} & set(loaded.stdout.split())
