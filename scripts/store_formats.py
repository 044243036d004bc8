"""Write the small chain and study that every later version must open, and beside them what opening them must give.

Run it once for each new format. The files of a released format stay as they are.
"""

import json
import lzma
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import hiermc
from hiermc.chain.storage import FORMAT, write
from hiermc.studies import journal

STORED = Path(__file__).resolve().parents[1] / "tests" / "stored"
JOB = {
    "sources": {"simulate": {"n": 5, "seed": 1}, "measured": {"x": {"error": 0.5}}},
    "population": [{"model": "normal", "of": "x", "mean": "centre", "sd": "width"}],
    "priors": {"centre": [-3, 3], "width": [1, 3]},
    "truth": {"centre": 0, "width": 2},
    "sampler": {"ess": 50, "ensembles": 2},
    "study": {"realisations": 2, "vary": {"sources.simulate.n": [10, 20]}},
}


def emptied(name: str) -> Path:
    shutil.rmtree(folder := STORED / name, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def store_chain(folder: Path) -> dict[str, object]:
    record = hiermc.run(JOB, workers=1).record
    # Fewer draws of the two largest parts keep the file small, and change nothing in its layout.
    curves = {name: replace(curve, density=curve.density[:8]) for name, curve in record.curves.items()}
    sources = replace(record.sources, draws={name: draws[:40] for name, draws in record.sources.draws.items()})
    result = hiermc.Result(replace(record, curves=curves, sources=sources))
    with tempfile.TemporaryDirectory() as scratch:
        write(result.record, Path(scratch, "chain.h5"))
        (folder / "chain.h5.xz").write_bytes(lzma.compress(Path(scratch, "chain.h5").read_bytes()))
        plots = [path.name for path in result.plot(scratch)]
    return {
        "summary": result.summary(),
        "draws": {name: result[name][::97].tolist() for name in result.names},
        "sources": {name: column.tolist() for name, column in result.sources().items()},
        "last source draw": result.source_draws("x")[-1].tolist(),
        "plots": plots,
    }


def store_study(folder: Path) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as scratch:
        study = hiermc.study(JOB, output=scratch, workers=1)
        shutil.copy(Path(scratch, journal.JOURNAL), folder)  # the other files are made from it
    runs = {name: column.tolist() for name, column in study.runs().items()}
    return {"summary": study.summary(), "runs": runs, "plots": [f"{name}.png" for name in study.figures()]}


if __name__ == "__main__":
    for name, store in ((f"chain_{FORMAT}", store_chain), (f"study_{journal.FORMAT}", store_study)):
        folder = emptied(name)
        (folder / "expected.json").write_text(json.dumps(store(folder)) + "\n")
