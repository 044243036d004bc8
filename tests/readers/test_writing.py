import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.files import replacing
from hiermc.readers import read_catalogue, write_catalogue

NAMES = st.lists(st.sampled_from([*"xé1 ,;|\t\"'#=+-@.", "nan", "NA", "sep="]), max_size=4).map("".join).map(str.strip)
COLUMN = st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3)


@settings(
    derandomize=True, deadline=None, max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(st.dictionaries(NAMES.filter(bool), COLUMN, min_size=1, max_size=3))
def test_round_trip_is_bit_for_bit(tmp_path, columns):
    arrays = {name: np.array(cells) for name, cells in columns.items()}
    write_catalogue(Catalogue(arrays), tmp_path / "out.csv", overwrite=True)
    catalogue = read_catalogue(tmp_path / "out.csv")
    assert catalogue.names == list(columns)
    assert all(catalogue.numbers(name).tobytes() == cells.tobytes() for name, cells in arrays.items())


def test_text_is_never_a_formula_and_other_types_survive(tmp_path):
    columns = {
        "=A1": ["@x", "#2"],
        "id": np.array([2**62 + 1, -3]),
        "single": np.array([0.1, 2], np.float32),
        "kept": np.ma.array([True, False], mask=[False, True]),
    }
    write_catalogue(Catalogue(columns), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "'=A1,id,single,kept",
        "'@x,4611686018427387905,0.10000000149011612,1",
        "'#2,-3,2.0,nan",
    ]
    assert read_catalogue(tmp_path / "out.csv").cells("=A1").data.tolist() == ["@x", "#2"]


def test_an_existing_file_needs_overwrite(tmp_path):
    path = tmp_path / "new" / "out.csv"
    write_catalogue(Catalogue({"x": [1]}), path)
    with pytest.raises(InputError, match="--overwrite"):
        write_catalogue(Catalogue({"x": [2]}), path)
    assert path.read_text() == "x\n1\n"
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_full_disk_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(InputError, match=r"Cannot write .*out.csv: No space left"), replacing(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "a library's own words")
    assert (path.read_text(), os.listdir(tmp_path)) == ("old", ["out.csv"])


def test_csv_files_need_no_astropy(tmp_path):
    write_catalogue(Catalogue({"x": [1]}), tmp_path / "out.csv")
    code = "import sys, hiermc.readers as r; r.read_catalogue(sys.argv[1]); assert 'astropy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, tmp_path / "out.csv"], check=True)


def test_a_name_that_promises_another_format_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Name it x\.csv"):
        write_catalogue(Catalogue({"x": [1]}), tmp_path / "x.fits")
    assert not list(tmp_path.iterdir())
