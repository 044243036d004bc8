"""How large a catalogue may be. Each limit is checked before the memory is spent."""

from typing import BinaryIO

from hiermc.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 10_000_000
MAX_CELLS = 100_000_000
MAX_LINE_BYTES = 2**20
MAX_PREAMBLE_BYTES = 2**22


def check_bytes(size: int, origin: str) -> None:
    _check(size, MAX_BYTES, "bytes of data", origin)


def check_shape(rows: int, columns: int, origin: str) -> None:
    _check(rows, MAX_ROWS, "rows", origin)
    _check(rows * columns, MAX_CELLS, "cells", origin)


def check_preamble(size: int, origin: str) -> None:
    _check(size, MAX_PREAMBLE_BYTES, "bytes before its first rows", origin)


def survey(stream: BinaryIO, origin: str, *, is_text: bool, max_bytes: int | None = None) -> int:
    """Count the lines of a text file, and check any file's size, which for gzip takes a pass through it."""
    size = lines = 0
    while block := stream.read(MAX_LINE_BYTES):
        size += len(block)
        _check(size, max_bytes or MAX_BYTES, "bytes of data", origin)
        if is_text:
            breaks = block.count(b"\n") or block.count(b"\r")
            if not breaks and len(block) == MAX_LINE_BYTES:
                raise InputError(f"{origin} has a line of more than {MAX_LINE_BYTES:,} bytes, which is the limit.")
            lines += breaks
            check_shape(lines, 1, origin)
    stream.seek(0)
    return lines


def _check(count: int, limit: int, what: str, origin: str) -> None:
    if count > limit:
        raise InputError(f"{origin} has more than {limit:,} {what}, which is the limit. Keep only what the job needs.")
