"""Parquet files, through pyarrow, which is imported only when one is met."""

from typing import BinaryIO

import numpy as np

from hiermc.catalogue import Catalogue
from hiermc.errors import InputError
from hiermc.readers import limits
from hiermc.readers.astronomical import parsing


def read_parquet(stream: BinaryIO, origin: str) -> Catalogue:
    try:
        from pyarrow import parquet
    except ImportError:
        raise InputError(f"{origin} is a Parquet file, which needs pyarrow: pip install 'hiermc[parquet]'") from None

    with parsing("Parquet file", origin):
        about = parquet.read_metadata(stream)
        limits.check_shape(about.num_rows, about.num_columns, origin)
        groups = [about.row_group(index) for index in range(about.num_row_groups)]
        limits.check_bytes(sum(group.total_byte_size for group in groups), origin)
        # A column of lists has more cells than rows.
        limits.check_shape(1, sum(g.column(i).num_values for g in groups for i in range(g.num_columns)), origin)
        # As dictionaries, so that a text that is stored once is not copied into every row.
        texts = [column.path for column in about.schema if column.physical_type == "BYTE_ARRAY"]
        table = parquet.ParquetFile(stream, read_dictionary=texts).read(use_threads=False)
        columns = [np.ma.MaskedArray(column.to_numpy(), column.is_null().to_numpy()) for column in table.columns]
        return Catalogue(list(zip(table.column_names, columns, strict=True)), origin)
