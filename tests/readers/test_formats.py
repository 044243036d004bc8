import gzip
import io
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import MaskedColumn, Table

from hiermc.errors import InputError
from hiermc.readers import limits, read_catalogue

DATA = Path(__file__).parents[3] / "shared" / "data"
STARS = Table(
    {
        "name": ["HD 1", "B"],
        "x": [0.1, -2e-30],
        "count": MaskedColumn([1, 2], mask=[False, True]),
        "flux": MaskedColumn([1.0, 2.0], mask=[False, True]),
        "spectrum": np.ones((2, 3)),
    }
)
FORMATS = {
    "fits": {"format": "fits"},
    "votable": {"format": "votable"},
    "binary votable": {"format": "votable", "tabledata_format": "binary2"},
    "ecsv": {"format": "ascii.ecsv"},
    "ecsv with commas": {"format": "ascii.ecsv", "delimiter": ","},
    "ecsv with masks": {"format": "ascii.ecsv", "serialize_method": "data_mask"},
}


def saved(form):
    file = io.StringIO() if "ecsv" in form else io.BytesIO()
    STARS.write(file, **FORMATS[form])
    return file.getvalue().encode() if "ecsv" in form else file.getvalue()


def fits_file(*extensions):
    file = io.BytesIO()
    fits.HDUList([fits.PrimaryHDU(np.ones(3)), *extensions]).writeto(file)
    return file.getvalue()


def votable(*rows, names="xy", table="", data=None, prologue=""):
    fields = "".join(f'<FIELD name="{name}" datatype="double" unit="furlongs"/>' for name in names)
    cells = "".join("<TR>" + "".join(f"<TD>{cell}</TD>" for cell in row) + "</TR>" for row in rows)
    body = f"<TABLE {table}>{fields}<DATA>{data or f'<TABLEDATA>{cells}</TABLEDATA>'}</DATA></TABLE>"
    return f'<?xml version="1.0"?>{prologue}<VOTABLE version="1.3"><RESOURCE>{body}</RESOURCE></VOTABLE>'


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("form", FORMATS)
def test_astropys_formats(read, form, pack):
    catalogue = read(pack(saved(form)))
    assert catalogue.numbers("x").tolist() == [0.1, -2e-30]
    for name in ("count", "flux"):
        with pytest.raises(InputError, match=rf"stars.txt, row 2.*column '{name}': the value is missing"):
            catalogue.numbers(name)
    with pytest.raises(InputError, match="column 'spectrum'"):
        catalogue.numbers("spectrum")


@pytest.mark.parametrize("table", ["", 'nrows="1"', 'nrows="5"'])
def test_votable_keeps_every_row_whatever_else_is_wrong(read, table, recwarn):
    assert read(votable((1, "bad"), (2, 3), table=table)).numbers("x").tolist() == [1, 2]
    assert not recwarn


ASCII_TABLE = fits_file(fits.TableHDU.from_columns([fits.Column("x", "I5", array=[12345, 54321])]))
REFUSED = {
    "a spreadsheet": b"PK\x03\x04rest",
    "cut short or not a Parquet file": b"PAR1\x15\x00",
    "an HDF5 file": b"\x89HDF\r\n",
    "not in UTF-8": "x,e\n1,2\n".encode("utf-16"),
    "a JSON file": '{"x": [1, 2]}',
    "a web page": "<!DOCTYPE html><html>",
    "Cannot read": gzip.compress(b"x\n1\n")[:-6],
    "no table in it": fits_file(),
    "cut short or not a FITS file": saved("fits")[:-2870],
    "cut short or not a VOTable": votable((1, 2))[:-40],
    "row 2, column 'x': the value is missing": votable((1, 2), ("bad", 3)),
    "row 2, column 'x'": ASCII_TABLE.replace(b"54321", b"     "),
    "row 2 has 1 cells": votable((1, 2), (3,)),
    "more than one column named 'x'": votable((1, 2), names="xx"),
    "no rows": votable(),
    "never fetched": votable(data='<BINARY><STREAM href="elsewhere.bin"/></BINARY>'),
    "XML entities": votable(("&a;", 2), prologue='<!DOCTYPE VOTABLE [<!ENTITY a "1">]>'),
    "more than 10,000,000 rows": votable((1, 2), table='nrows="99999999999"'),
    "before its first rows": (b"#" * 1023 + b"\n") * 4097,
    "a line of more than": b"1 " * limits.MAX_LINE_BYTES,
}


@pytest.mark.parametrize("message", REFUSED)
def test_refusals(read, message):
    with pytest.raises(InputError, match=message):
        read(REFUSED[message]).numbers("x")


def test_paths_that_are_not_catalogues(tmp_path):
    (tmp_path / "stars.csv").touch()
    with pytest.raises(InputError, match=r"no file .*star.csv. Did you mean 'stars.csv'"):
        read_catalogue(tmp_path / "star.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_catalogue(tmp_path)


@pytest.mark.parametrize("form", ["fits", "votable", "ecsv"])
@pytest.mark.parametrize(("limit", "value"), [("MAX_ROWS", 1), ("MAX_CELLS", 9)])
def test_limits_on_rows_and_cells(read, monkeypatch, form, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match=f"more than {value} {limit[4:].lower()}"):
        read(gzip.compress(saved(form)))


def test_the_size_limit_holds_after_decompression(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 400)
    with pytest.raises(InputError, match="more than 400 bytes"):
        read(gzip.compress(b"1\n" * 201))


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the shared data")
@pytest.mark.parametrize(
    ("file", "rows", "column", "first"),
    [
        ("dwarf_galaxy/SegI_vel.txt", 175, "col2", -66.7),
        ("dwarf_galaxy/scl_justin1_spec.dat", 1541, "col7", 112.9),
        ("gw/o3_events.csv.gz", 59000, "mass_1", 23.36315),
        ("lisa/galaxy5000.csv", 5000, "l", -0.05521327),
        ("parallaxes/Pleiades_4.csv", 1110, "parallax", 7.420786200411975),
        ("parallaxes/alfaPersei-result.vot", 694, "ref_epoch", 2015.5),
        ("parallaxes/gdr3_sm.fits", 1000, "ref_epoch", 2016),
        ("popsynth/A5/MTCE_BBHs_0.02.txt", 42, "col.1:m1ZAMS/Msun", 53.6725),
        ("white_dwarfs/dimension_chain.dat.1", 9999, "col4", 4.09705414336),
        ("white_dwarfs/sangria_list.txt", 17, "d (kpc)", 0.302),
    ],
)
def test_real_catalogues(file, rows, column, first):
    numbers = read_catalogue(DATA / file).numbers(column)
    assert (len(numbers), numbers[0]) == (rows, first)
