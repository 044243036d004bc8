"""One table, as the programs and archives that astronomers use export it."""

import sys

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from hiermc import InputError, read_catalogue, read_samples

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("in_folder")]
CLEAN = {"Plx": [7.25, -0.125, 12.0], "e_Plx": [0.5, 0.0625, 1.5]}
FRAME = pd.DataFrame({"Name": ["HD 1", "α Per", None], **CLEAN, "RV": [np.nan, 3.5, np.nan]})
TABLE = Table({"Name": ["HD 1", "B", "C"], **CLEAN}, units={"Plx": "mas"})
NUMBERS = np.transpose(list(CLEAN.values()))
SEEN = {"seen": pd.date_range("2020", periods=3, tz="UTC"), "kind": pd.Categorical(list("aba"))}
WRITERS = {
    "pandas.csv": FRAME.to_csv,
    "pandas.csv.gz": lambda name: FRAME.to_csv(name, index=False),
    "pandas.tsv": lambda name: FRAME.to_csv(name, sep="\t", na_rep="NaN"),
    "pandas German.csv": lambda name: FRAME.to_csv(name, sep=";", decimal=",", encoding="utf-8-sig"),
    "pandas.parquet": FRAME.to_parquet,
    "pandas indexed.parquet": lambda name: FRAME.set_index("Plx").to_parquet(name, compression="zstd"),
    "pandas typed.parquet": FRAME.astype({"Plx": "Float32"}).assign(**SEEN, bands=[["g"], [], None]).to_parquet,
    "savetxt.txt": lambda name: np.savetxt(name, NUMBERS, header="Plx e_Plx", footer="the end"),
    "savetxt.csv.gz": lambda name: np.savetxt(name, NUMBERS, "%10.4f", ",", header="Plx,e_Plx", comments=""),
    **{f"astropy.{suffix}": TABLE.write for suffix in ("csv", "ecsv", "fits.gz", "parquet")},
    **{
        f"astropy {form}": lambda name, form=form: TABLE.write(name, format=f"ascii.{form}")
        for form in ("basic", "tab", "commented_header", "fixed_width")
    },
}
VIZIER = """\
#
#   VizieR Astronomical Server vizier.cds.unistra.fr
#INFO	-out.max=50
#RESOURCE=yCat_1355
#Title: Gaia DR3 Part 1. Main source (Gaia Collaboration, 2022)
#Column	Plx	(F9.4)	? Parallax (parallax)	[ucd=pos.parallax.trig]
#Column	e_Plx	(F7.4)	? Standard error of parallax	[ucd=stat.error]

DR3Name|Plx|e_Plx|RV
 |mas|mas|km/s
----------|---------|-------|-------
Gaia DR3 1|   7.2500| 0.5000|
Gaia DR3 2|  -0.1250| 0.0625|   3.50
Gaia DR3 3|  12.0000| 1.5000|

"""
VIZIER_SEPARATORS = "|;\t"
TYPED = {
    **{f"VizieR {mark}": VIZIER.replace("|", mark) for mark in VIZIER_SEPARATORS},
    "Gaia CSV": "designation,source_id,plx,e_plx,has_rvs,rv\n"
    '"Gaia DR3 1",65207709611941376,7.25,0.5,false,\n"Gaia DR3 2",65207709611941377,-0.125,6.25E-2,true,3.5\n'
    '"Gaia DR3 3",65207709611941378,12.0,1.5,false,null\n',
    "Gaia ECSV": "# %ECSV 1.0\n# ---\n# delimiter: ','\n# datatype:\n# -\n#   name: plx\n#   unit: mas\n"
    'plx,e_plx,spectrum\n7.25,0.5,"[1.0,2.0]"\n-0.125,0.0625,null\n12.0,1.5,"[NaN,2.0]"\n',
    "TOPCAT ASCII": '# Name    Plx     e_Plx   RV\n  "HD 1"  7.25    0.5     ""\n'
    '  B       -0.125  0.0625  3.5\n  ""      12.0    1.5     ""\n',
    "TOPCAT CSV": 'Name,Plx,e_Plx,RV\n"HD 1, A",7.25,0.5,\nB,-0.125,0.0625,3.5\n,12.0,1.5,\n',
    "spreadsheet": "\ufeffMy stars;;;\r\n;;;\r\nName;PLX;E_PLX;RV\r\nHD 1;7,25;0,5;#N/A\r\n;;;\r\n"
    "B;-0,125;6,25E-02;3,5\r\nC;12;1,5;\r\n;;;\r\n",
}


def assert_clean(catalogue):
    assert {name: catalogue.numbers(name).tolist() for name in CLEAN} == CLEAN


@pytest.mark.parametrize("name", WRITERS)
def test_what_libraries_write(name):
    WRITERS[name](name)
    assert_clean(read_catalogue(name))


@pytest.mark.parametrize("name", TYPED)
def test_what_archives_and_programs_write(read, name):
    assert_clean(read(TYPED[name]))


@pytest.mark.parametrize("mark", VIZIER_SEPARATORS)
def test_units_with_no_dashes_below_are_named_as_the_cause(read, mark):
    text = "".join(line for line in VIZIER.splitlines(True) if not line.startswith("-")).replace("|", mark)
    with pytest.raises(InputError, match=r"line 10\), column 'Plx': mas is not a number. If this row holds units"):
        assert_clean(read(text))


def test_topcats_fits_plus():
    from astropy.io import fits

    description = fits.PrimaryHDU(np.frombuffer(b"<?xml version='1.0'?><VOTABLE/>", np.uint8))
    description.header["VOTMETA"] = True
    fits.HDUList([description, fits.table_to_hdu(TABLE)]).writeto("plus.fits")
    assert_clean(read_catalogue("plus.fits"))


def test_parquet_keeps_nulls_and_names_and_may_hold_samples():
    pd.DataFrame({"source": list("aabb"), "x": [1.0, 2, 3, 4], "n": pd.array([1, None, 3, 4])}).to_parquet("a.parquet")
    with pytest.raises(InputError, match=r"a\.parquet, row 2, column 'n': the value is missing"):
        read_catalogue("a.parquet").numbers("n")
    assert list(read_samples("a.parquet", ["x"], sample_prior="flat").cells("source")) == list("aabb")


def test_parquet_without_pyarrow(monkeypatch):
    FRAME.to_parquet("a.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"pip install 'hiermc\[parquet\]'"):
        read_catalogue("a.parquet")
