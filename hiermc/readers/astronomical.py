"""FITS and VOTable files, through astropy, which is imported only when one is met."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO
from xml.parsers import expat

import numpy as np

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.readers import limits


def read_fits(stream: BinaryIO, origin: str) -> Catalogue:
    """The first table in a FITS file."""
    from astropy.io import fits
    from astropy.table import Table

    with parsing("FITS file", origin), fits.open(stream, memmap=False) as units:
        table = next((unit for unit in units if isinstance(unit, fits.BinTableHDU | fits.TableHDU)), None)
        if table is None:
            raise InputError(f"{origin} is a FITS file with no table in it.")
        limits.check_shape(table.header["NAXIS2"], table.header["TFIELDS"], origin)
        limits.check_bytes(table.size, origin)
        columns = dict(Table.read(table, unit_parse_strict="silent").items())
        if isinstance(table, fits.TableHDU):  # astropy reads a missing integer in an ASCII table as 0
            for column in table.columns:
                text = np.strings.strip(np.asarray(table.data)[column.name])
                is_missing = np.isin(text, [b"", str(column.null).strip().encode()])
                columns[column.name] = np.ma.MaskedArray(np.asarray(columns[column.name]), is_missing)
        return Catalogue(columns, origin)


def read_votable(stream: BinaryIO, origin: str) -> Catalogue:
    """The first table in a VOTable."""
    from astropy.io import votable

    with parsing("VOTable", origin):
        _inspect_votable(stream, origin)
        stream.seek(0)
        table = votable.parse(stream.read, verify="ignore", table_number=0).get_first_table()
        # Astropy makes the array's names unique, which would hide a duplicate.
        columns = [
            (field.name, table.array[key]) for field, key in zip(table.fields, table.array.dtype.names, strict=True)
        ]
        return Catalogue(columns, origin)


def _inspect_votable(stream: BinaryIO, origin: str) -> None:
    """Refuse what astropy would fetch from elsewhere, allocate unseen or pad in silence."""
    fields = cells = rows = declared_rows = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal fields, cells, rows, declared_rows
        tag = tag.rpartition(":")[2]
        if tag == "TD":
            cells += 1
        elif tag == "TR":
            cells, rows = 0, rows + 1
            limits.check_shape(rows, fields, origin)
        elif tag == "FIELD":
            fields += 1
            limits.check_shape(declared_rows, fields, origin)
        elif tag == "TABLE":
            fields, rows, declared_rows = 0, 0, int(attributes.get("nrows", 0))
        elif tag == "STREAM" and any(key.endswith("href") for key in attributes):
            raise InputError(f"{origin} links to data held elsewhere, which are never fetched. Save it with its data.")

    def end(tag: str) -> None:
        if fields and cells != fields and tag.rpartition(":")[2] == "TR":
            raise InputError(f"{origin}, row {rows} has {cells} cells, but the table has {fields} columns.")

    def entity(*_: object) -> None:
        raise InputError(f"{origin} declares XML entities, which are not read. Save it as a plain VOTable.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, entity
    parser.ParseFile(stream)


@contextmanager
def parsing(kind: str, origin: str) -> Iterator[None]:
    """Silence remarks on units and keywords, and report damage, for which libraries have no one kind of exception."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{origin} is damaged, cut short or not a {kind}: {error}") from error
