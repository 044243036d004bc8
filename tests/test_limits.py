"""Files at the stated limits, read in a process whose memory and CPU time are capped."""

import gzip
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from hiermc.job import plain_yaml
from hiermc.readers import limits
from tests.job.samples import JOB
from tests.readers.test_formats import saved, votable
from tests.runner.conftest import scratch_folder  # noqa: F401

CAPPED = """
import resource, sys
import psutil, pyarrow.parquet, astropy.table, astropy.io.fits, astropy.io.votable
from hiermc import InputError, read_catalogue
from hiermc.job import build_job, read_document

memory = psutil.Process().memory_info().vms + 2**29
resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
for name in sys.argv[1:]:
    try:
        read = build_job(read_document(name)).model if name.endswith("yaml") else read_catalogue(name).numbers("x")
        print(len(read), "rows were read")
    except InputError as error:
        print(repr(str(error)))
"""
MULTIPLYING_ALIASES = "k0: &k0 [1]\n" + "".join(f"k{i + 1}: &k{i + 1} [{f'*k{i}, ' * 9}]\n" for i in range(12))


def assert_outcomes(cases):
    """Each case is a file's content, or its size if that is all that matters, and words that reading it must print."""
    for name, (content, _) in cases.items():
        with open(name, "w" if isinstance(content, str) else "wb") as file:
            (file.truncate if isinstance(content, int) else file.write)(content)
    # Arrow's and glibc's allocators would reserve address space that they never use.
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": "1"}
    process = subprocess.run([sys.executable, "-c", CAPPED, *cases], capture_output=True, text=True, env=environment)
    assert (process.returncode, process.stderr) == (0, ""), process.stdout
    for (_, words), printed in zip(cases.values(), process.stdout.splitlines(), strict=True):
        assert words in printed


def as_parquet(**columns):
    sink = pa.BufferOutputStream()
    parquet.write_table(pa.table(columns), sink, store_schema=False)
    return sink.getvalue().to_pybytes()


def test_catalogues():
    mebibyte, rows = gzip.compress((b"1" * 1023 + b"\n") * 1024), limits.MAX_ROWS + 1
    one_long_text = pa.DictionaryArray.from_arrays(np.zeros(10_000, "i4"), ["a" * 500_000])
    assert_outcomes(
        {
            "size.csv": (limits.MAX_BYTES + 1, "bytes of data"),
            "size.csv.gz": (mebibyte * 5000, "bytes of data"),
            "rows.csv.gz": (gzip.compress(b"1\n" * rows, 1), "10,000,000 rows"),
            "cells.csv.gz": (gzip.compress((b"1," * 99 + b"1\n") * 1001) * 1000, "100,000,000 cells"),
            "line.csv": (limits.MAX_BYTES, "not in UTF-8"),
            "rows.fits": (
                saved("fits").replace(b"2".rjust(21) + b" / length", b"99999999999".rjust(21) + b" / length"),
                "rows",
            ),
            "rows.vot": (votable((1, 2), table='nrows="99999999999"'), "10,000,000 rows"),
            "rows.parquet": (as_parquet(x=np.zeros(rows, "i1")), "10,000,000 rows"),
            "texts.parquet": (as_parquet(x=np.zeros(10_000), note=one_long_text), "10000 rows were read"),
            "wide.csv": (
                "x" + "".join(f",c{i}" for i in range(5000)) + "\n" + ("1," * 5000 + "1\n") * 100,
                "100 rows were",
            ),
        }
    )


def test_jobs():
    def with_mean(expression):
        return JOB.replace("mean: 0", f"mean: '{expression}'")

    assert_outcomes(
        {
            "size.yaml": (limits.MAX_BYTES, "larger than"),
            "just too large.yaml": ("#" * (plain_yaml.MAX_BYTES + 1), "larger than"),
            "deep.yaml": ("[" * 40 + "]" * 40, "nested"),
            "very deep.yaml": ("[" * 20_000, "nested"),
            "cycle.yaml": ("&a [*a]", "nested"),
            "merged cycle.yaml": ("&a {<<: *a}", "nested"),
            "aliases.yaml": (MULTIPLYING_ALIASES, "alias"),
            "long sum.yaml": (with_mean("1+" * 40_000 + "1"), "2,000 characters"),
            "brackets.yaml": (with_mean("(" * 990 + "alpha" + ")" * 990), "population.0.mean"),
            "signs.yaml": (with_mean("-" * 1990 + "alpha"), "population.0.mean"),
            "tower.yaml": (with_mean("9**9**9**9**9"), "population.0.mean"),
            "longest sum.yaml": (with_mean("+".join(["(alpha-alpha+alpha-alpha+0.000)"] * 62)), "20 rows were read"),
            "just small enough.yaml": (f"stars: [{'1,' * (plain_yaml.MAX_VALUES - 3)}]", "unknown key"),
        }
    )
