import numpy as np
import pandas
import pytest
from astropy import units
from astropy.table import MaskedColumn, QTable, Table

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError

COLUMNS = {"name": ["a", "b"], "x": [1.5, -2.0]}


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        {"x": np.array([1.5, -2], ">f4")},
        {" X ": ("1.5", " −0.2D1 ")},
        {"x": np.array([b"1.5", b"-2"])},
        Table(COLUMNS),
        Table(COLUMNS, masked=True),
        Table(COLUMNS).as_array(),
        QTable({"x": [1.5, -2] * units.mas}),
    ],
)
def test_tables_from_python(table):
    catalogue = Catalogue(table)
    assert len(catalogue) == 2
    assert catalogue.numbers("x").dtype == np.float64
    assert catalogue.numbers("x").tolist() == [1.5, -2]


def test_data_frame_rows_are_positions_not_index_labels():
    frame = pandas.DataFrame({"x": [1.5, 2], 7: pandas.array([1, None], "Int64")}, index=[1, 0])
    assert Catalogue(frame).numbers("x").tolist() == [1.5, 2]
    with pytest.raises(InputError, match="row 2, column '7'"):
        Catalogue(frame).numbers("7")


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([1, None], "row 2, column 'x': the value is missing"),
        ([1, np.ma.masked], "row 2, column 'x': the value is missing"),
        (MaskedColumn([1, 2], mask=[False, True]), "row 2, column 'x': the value is missing"),
        (np.array([1, np.nan]), "row 2, column 'x': nan is not a finite number"),
        ([1, -np.inf], "row 2, column 'x': -inf is not a finite number"),
        ([1, "<0.3"], "row 2, column 'x': <0.3 is a limit"),
        ([1, "4_366"], "row 2, column 'x': 4_366 is not a number"),
        ([1, "1,234.5"], "no thousands separator"),
        (np.array([1j, 2]), "row 1, column 'x': 1j is not a number"),
        (np.array(["2020-01-01", "2020-01-02"], "M8[D]"), "2020-01-01 is not a number"),
        (np.ones((2, 3)), "an array in each row"),
        ([[1], [2, 3]], "an array in each row"),
    ],
)
def test_bad_cells_matter_only_when_asked_for(cells, message):
    catalogue = Catalogue({"x": cells, "y": [3, 4]})
    assert catalogue.numbers("y").tolist() == [3, 4]
    with pytest.raises(InputError, match=message):
        catalogue.numbers("x")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({}, "no rows"),
        ({"x": []}, "no rows"),
        ({"x": [1, 2], "y": [1]}, "'x' has 2 values and 'y' has 1"),
        ({"x": [1, 2], "y": 0.1}, "column 'y': expected a list"),
        ({"x": "12"}, "column 'x': expected a list"),
        (np.ones((2, 2)), "must be a dict of columns"),
    ],
)
def test_bad_tables(table, message):
    with pytest.raises(InputError, match=message):
        Catalogue(table)


def test_letter_case():
    catalogue = Catalogue({"Plx": [1], "PLX": [2], "Mass": [3]})
    assert [catalogue.find(name) for name in ("PLX", "mass", "radius")] == ["PLX", "Mass", None]
    with pytest.raises(InputError, match="'Plx' and 'PLX'"):
        catalogue.numbers("plx")


def test_numbers_are_the_callers_to_change():
    given = np.array([1.0])
    Catalogue({"x": given}).numbers("x")[0] = 5
    assert given[0] == 1


def test_renaming_swaps_hides_and_leaves_the_original():
    catalogue = Catalogue({"a": [1], "b": [2], "c": [3], "d": [4]})
    renamed = catalogue.renamed({"a": "b", "b": "A", "c": "d"})
    assert {name: renamed.numbers(name)[0] for name in renamed.names} == {"a": 2, "b": 1, "c": 4}
    assert catalogue.numbers("a")[0] == 1


def test_messages_keep_the_files_own_name_after_renaming():
    renamed = Catalogue({"e_Plx": [1, -2]}, "stars.csv", [4, 7]).renamed({"error": "e_plx"})
    with pytest.raises(InputError, match=r"^stars.csv, row 2 \(line 7\), column 'e_Plx': -2 is negative\.$"):
        renamed.require(renamed.numbers("error") >= 0, "error", "is negative")


def test_renaming_an_unknown_column():
    with pytest.raises(InputError, match="Did you mean 'parallax'") as refusal:
        Catalogue({"parallax": [1]}).renamed({"p": "paralax"})
    assert refusal.value.key == ("p",)


def test_a_catalogue_without_cells_still_counts_and_places_its_rows():
    whole = Catalogue({"name": ["a", "b", "c"]}, "stars.csv", [2, 4, 7]).take(np.array([0, 2]))
    bare = whole.without_cells()
    assert (len(bare), bare.place(1), bare.find("name")) == (2, "stars.csv, row 3 (line 7)", None)
    assert whole.find("name")
