"""Every layout of posterior samples gives the same source-frame values, or an error that names the place."""

import gzip
import json
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest

from hiermc import InputError, read_samples
from hiermc.cosmology import COSMOLOGIES
from hiermc.readers import bulk, limits, read_catalogue
from tests.runner.jobs import SHARED, needs_shared

pytestmark = pytest.mark.usefixtures("in_folder")
M1, Q, Z, A1, A2, C1, C2 = np.random.default_rng(0).uniform(0.1, 1, (7, 6)) * [[50], *[[1]] * 6]
TRUE = {"mass_1": M1, "mass_ratio": Q, "redshift": Z, "a_1": A1, "cos_tilt_2": C2}
TRUE["chi_eff"] = (A1 * C1 + Q * A2 * C2) / (1 + Q)
DISTANCE = COSMOLOGIES["Planck15"].luminosity_distance(Z)
BILBY = {"mass_1": M1 * (1 + Z), "mass_2": M1 * Q * (1 + Z), "luminosity_distance": DISTANCE}
BILBY |= {"a_1": A1, "a_2": A2, "tilt_1": np.arccos(C1), "tilt_2": np.arccos(C2)}
GWTC_1 = {"m1_detector_frame_Msun": BILBY["mass_1"], "m2_detector_frame_Msun": BILBY["mass_2"]}
GWTC_1 |= {"luminosity_distance_Mpc": DISTANCE, "spin1": A1, "spin2": A2, "costilt1": C1, "costilt2": C2}
PYCBC = {"srcmass1": M1, "srcmass2": M1 * Q, "q": 1 / Q, "distance": DISTANCE, "spin1_a": A1, "spin2_a": A2}
PYCBC |= {"spin1_polar": np.arccos(C1), "spin2_polar": np.arccos(C2)}
ROWS = np.column_stack(list(BILBY.values()))


def records(columns, rows=slice(None)):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))[rows]


def hdf5(datasets, name="event", **attributes):
    with h5py.File(name, "w") as file:
        file.update(datasets)
        file.attrs.update(attributes)
    return name


def text(content, name="event"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(content)
    return name


def csv(columns, name="event"):
    np.savetxt(name, np.column_stack(list(columns.values())), delimiter=",", header=",".join(columns), comments="")
    return name


def as_json(content):
    return text(json.dumps(content, default=np.ndarray.tolist))


def below(group, columns):
    return {f"{group}/{name}": values for name, values in columns.items()}


ONE_SOURCE = {
    "GWTC-1": lambda: hdf5({"Overall_posterior": records(GWTC_1), "SEOBNRv3_posterior": records(GWTC_1, slice(2))}),
    "PESummary": lambda: hdf5({"C01:Mixed/posterior_samples": records(BILBY), "version/pesummary": [b"1"]}),
    "chains": lambda: hdf5(below("a/mcmc_chains", {0: records(BILBY, slice(2)), 1: records(BILBY, slice(2, 6))})),
    "older": lambda: hdf5(
        below("posterior_samples/a", {"parameter_names": np.array(list(BILBY), "S"), "samples": ROWS})
    ),
    "older JSON": lambda: as_json({"posterior_samples": {"a": {"parameter_names": list(BILBY), "samples": ROWS}}}),
    "newer JSON": lambda: as_json({"a": {"posterior_samples": {"parameter_names": list(BILBY), "samples": ROWS}}}),
    "bilby": lambda: hdf5(below("posterior", BILBY) | {"priors": "{}"}),
    "bilby JSON": lambda: as_json({"posterior": {"content": BILBY}, "priors": {"a": {"__module__": "absent"}}}),
    "PyCBC": lambda: hdf5(below("samples", PYCBC), filetype="posterior_file"),
}


def assert_true(table):
    for name, values in TRUE.items():
        np.testing.assert_allclose(table.numbers(name), values, rtol=1e-9)


@pytest.mark.parametrize("kind", ONE_SOURCE)
def test_formats_of_one_source(kind):
    table = read_samples(ONE_SOURCE[kind](), list(TRUE))
    assert_true(table)
    assert set(table.cells("source")) == {"event"}


@pytest.mark.parametrize("write", [csv, hdf5, lambda columns: hdf5({"table": records(columns)}), as_json])
def test_plain_tables(write):
    assert_true(read_samples(write(TRUE), list(TRUE), layout="file_per_source"))
    with pytest.raises(InputError, match=r"^name: is missing.*file_per_source"):
        read_samples("event", list(TRUE))


def test_an_exported_table_gives_its_source_frame_masses_and_says_so():
    table = read_samples(csv(BILBY | {"mass_1_source": M1}), list(TRUE), layout="file_per_source")
    assert_true(table)
    assert table.notes == ["In event, mass_1 is read from mass_1_source, as it is source-frame."]


def test_masses_of_unknown_frame_need_columns():
    def read(**columns):
        return read_samples(csv(BILBY), list(TRUE), layout="file_per_source", columns=columns)

    with pytest.raises(InputError, match="mass_1_detector: mass_1, mass_2_detector: mass_2"):
        read()
    assert_true(read(mass_1_detector="mass_1", mass_2_detector="mass_2"))
    assert np.array_equal(read(mass_1="mass_1", mass_2="mass_2").numbers("mass_1"), BILBY["mass_1"])


def test_detector_frame_masses_never_pass_as_source_frame():
    with pytest.raises(InputError, match=r"^columns.mass_1: .*detector-frame"):
        read_samples(ONE_SOURCE["bilby"](), "mass_1", columns={"mass_1": "mass_1"})
    with pytest.raises(InputError, match="only in the detector's frame"):
        read_samples(hdf5({"posterior/mass_1": M1, "priors": "{}"}), "mass_1")


def test_nothing_is_derived_beside_a_column_of_densities():
    file = csv({"mass_1": M1, "mass_2": M1 * Q, "prior": Z})
    with pytest.raises(InputError, match=r"no column 'mass_ratio'.* Nothing is derived"):
        read_samples(file, ["mass_1", "mass_ratio"], sample_prior="prior", layout="file_per_source")


def test_labels():
    hdf5({"a/posterior_samples": records(BILBY, slice(2)), "b/posterior_samples": records(BILBY)})
    assert_true(read_samples("event", list(TRUE), label=["c", "b", "a"]))
    for label in (None, "c"):
        with pytest.raises(InputError, match=r"^label: event .*Choose from: a, b\."):
            read_samples("event", "a_1", label=label)


def test_a_pattern_keeps_order_counts_and_places():
    text("x y\n1 2\n3 4\n5 -6\n", "runs[1]/b.txt")
    hdf5({"x": [7.0, 8.0], "y": [1, 1]}, "runs[1]/a.h5")
    table = pickle.loads(pickle.dumps(read_samples("runs[1]/*", "x", weight="y")))
    assert list(table.numbers("x")) == [7, 8, 1, 3, 5]
    assert list(table.cells("source")) == ["a.h5"] * 2 + ["b.txt"] * 3
    with pytest.raises(InputError, match=r"b.txt, row 3 \(line 4\), column 'y'"):
        table.require(table.numbers("y") > 0, "y", "is negative")
    with pytest.raises(InputError, match=r"^file: No file matches"):
        read_samples("runs[1]/*.csv", "x")
    text("x\n1\n", "runs[1]/c.txt")
    with pytest.raises(InputError, match=r"c.txt has no column 'y'"):
        read_samples("runs[1]/*", "x", optional=["y"])


LONG = "id,x,note\na,1.5,é\nb,-2e3,\na,3,z\n"


@pytest.mark.parametrize(
    ("content", "is_fast"),
    [
        (LONG, True),
        ("A title\n\n" + LONG.replace("\n", "\r\n") + "\n \n", True),
        ('# id x\n# just a remark\n\n"a" 1.5\nb\t-2e3\n\'a 3', True),
        (LONG.replace("b,", "# remark,1,2\n\nb,"), False),
        (LONG.replace("é", '"two\nlines"'), False),
        (LONG.replace(",", ";").replace(".", ","), False),
        (LONG.replace("-2e3", "−2D3"), False),
    ],
)
def test_long_tables_read_as_catalogues_do(content, is_fast, monkeypatch):
    monkeypatch.setattr(bulk, "CELLS_PER_BATCH", 6)
    if is_fast:
        monkeypatch.delattr(bulk, "read_text")
    Path("long").write_bytes(gzip.compress(content.encode()))
    table = read_samples("long", "x", name="id")
    assert (list(table.numbers("x")), list(table.cells("id"))) == ([1.5, -2000, 3], ["a", "b", "a"])
    assert table.place(2) == read_catalogue("long").place(2)


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("-2e3", "nan", r"row 2 \(line 3\), column 'x': nan is not a finite"),
        ("1.5", "inf", r"row 1 \(line 2\), column 'x': inf is not a finite"),
        ("-2e3", "", r"row 2 \(line 3\), column 'x'.*is missing"),
        ("b,", ",", r"row 2 \(line 3\), column 'id'.*is missing"),
        ("b,", "#b,", "line 3 could be a comment or a row"),
        ("3,z", "3,4,z", "row 3 .* has 4 cells"),
        ("é", '"é', "quote"),
        ("note", "x", "more than one column named 'x'"),
        ("id", "ids", "^name: .*Did you mean 'ids'"),
    ],
)
def test_spoilt_long_tables(right, wrong, message):
    with pytest.raises(InputError, match=message):
        read_samples(text(LONG.replace(right, wrong)), "x", name="id")


@pytest.mark.parametrize("content", ["1 2  3\n\n# remark\n4\t5\n", "1, 2, 3\n4, 5,\n", "\ufeff1;2;3\r\n4;5;\r\n"])
def test_ragged_rows(content):
    table = read_samples(text(content), "v", layout="row_per_source")
    assert (list(table.numbers("v")), list(table.cells("source"))) == ([1, 2, 3, 4, 5], list("11122"))


@pytest.mark.parametrize(
    ("content", "message"),
    [("1 2\n3 x\n", "line 2, sample 2.*not a number"), ("1,5 2,5\n", "decimal point"), ("# a\n", "no rows")],
)
def test_spoilt_rows(content, message):
    with pytest.raises(InputError, match=message):
        read_samples(text(content), "v", layout="row_per_source")


def test_other_files_are_not_followed():
    hdf5({"x": M1}, "other")
    M1.tofile("raw")
    with h5py.File("event", "w") as file:
        file["linked"] = h5py.ExternalLink("other", "x")
        file["indirect"] = h5py.SoftLink("/linked")
        file.create_dataset("external", (6,), float, external=[("raw", 0, 48)])
        layout = h5py.VirtualLayout((6,), float)
        layout[:] = h5py.VirtualSource("other", "x", (6,))
        file.create_virtual_dataset("virtual", layout)
    for name in ("linked", "indirect", "external", "virtual"):
        with pytest.raises(InputError, match=r"not followed|never read"):
            read_samples("event", name, layout="file_per_source")


def test_limits(monkeypatch):
    with h5py.File("huge", "w") as file:
        file.create_dataset("x", (10**12,), float, chunks=(1000,))
    with pytest.raises(InputError, match="rows, which is the limit"):
        read_samples("hug?", "x")
    monkeypatch.setattr(limits, "MAX_ROWS", 10)
    hdf5(TRUE, "a1"), hdf5(TRUE, "a2")
    with pytest.raises(InputError, match="more than 10 rows"):
        read_samples("a?", "a_1")


@pytest.mark.parametrize("kind", ONE_SOURCE)
def test_files_cut_short(kind):
    whole = Path(ONE_SOURCE[kind]()).read_bytes()
    Path("event").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"^file: event is damaged"):
        read_samples("event", list(TRUE))


@needs_shared
def test_real_files():
    def read(file, parameters=tuple(TRUE), **keys):
        return read_samples(SHARED / "data/gw" / file, parameters, **keys)

    assert len(read("formats/*GWTC-1.hdf5")) == 6448 + 5862
    assert len(read("formats/posterior_samples.h5", ["m", "b"])) == 138_528
    assert read("formats/GW200210*").numbers("mass_ratio").max() <= 1
    assert "redshift was held fixed" in read("formats/GW150914_result.json").notes[0]
    # The rebuilt files hold some of the release's rows, converted by their own programs.
    release = read("formats/GW170608_GWTC-1.hdf5", label="IMRPhenomPv2_posterior", cosmology="Planck15_LAL")
    row = {spin: index for index, spin in enumerate(release.numbers("a_1"))}
    for rebuilt in (read("rebuilt/*pesummary.h5", label="C01:IMRPhenomPv2"), read("rebuilt/*bilby_result.hdf5")):
        rows = [row[spin] for spin in rebuilt.numbers("a_1")]
        for name in TRUE:
            np.testing.assert_allclose(rebuilt.numbers(name), release.numbers(name)[rows], rtol=1e-4)
