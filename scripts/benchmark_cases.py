"""What scripts/benchmark.py times. Each case yields rows of its table."""

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path

import numpy as np
from compare_speed import time_grid
from contest import HIERMC, QUIETLY, Bench, Row, Rows, compared, cost, logged, seconds, settings, speed
from peers.models import HISTOGRAM_EDGES, MIXTURE_END, MIXTURE_MEANS
from ruamel.yaml import YAML
from timing import ROOT, SHARED, Timed, timed

from hiermc.cli import NOT_CONVERGED

JOBS = SHARED / "jobs"
NUTS = "NumPyro", "nutpie"
WITH_EMCEE = (*NUTS, "emcee")
"""For a few hyper-parameters whose likelihood has a closed form."""
SMALL_JOBS = dict.fromkeys(("toy1", "eight_schools", "sculptor", "stacked_samples"), WITH_EMCEE)
SMALL_JOBS |= dict.fromkeys(("toy2", "toy2_noise", "pleiades_depth", "pleiades", "field_stars"), NUTS)
OTHER_GALAXY = "truth={A: 0.35, Rb: 0.7, Rd: 3.0, Zd: 0.28, M0: 0.23, rise: 10, fall: 4.2}"
NEAR = 0.5
"""The agreement, in sds, where the peer fixes a hyper-parameter, and so has a slightly different posterior."""
SIZES = {"toy2": (10_000, 100_000, 1_000_000), "galaxy": (5000, 50_000)}
PATIENCE = 10
"""A peer with its default settings is stopped once it has sampled for this many times as long as hiermc ran."""
STARTS = 7
"""Starting is quick and noisy, so it is timed more often."""


def shared_job(name: str) -> tuple[Path, Path]:
    """Its file and its catalogue."""
    job = JOBS / f"{name}.yaml"
    return job, JOBS / YAML(typ="safe").load(job)["sources"]["file"]


def simulated_like(bench: Bench, name: str, count: int, *changes: str) -> Path:
    job, like = shared_job(name)
    simulate = f"sources.simulate={{n: {count}, seed: 7, like: {like}}}"
    return bench.simulated(job, "sources.file=null", simulate, *changes)


def duel(bench: Bench, title: str, job: Path, samplers: tuple[str, ...], model: str, catalogue: Path) -> Rows:
    sides = lambda turn: turn.interfaces(title, job), lambda turn: turn.sampled(samplers, model, catalogue)
    return compared(*bench.in_turns(*sides))


def small_job(name: str, bench: Bench) -> Rows:
    job, catalogue = shared_job(name)
    return duel(bench, name, job, SMALL_JOBS[name], name, catalogue)


def line(bench: Bench) -> Rows:
    rng, file = np.random.default_rng(1), bench.folder / "line.csv"
    changes = f"sources={{file: {file}, measured: {{x: {{}}, y: {{}}}}}}", "derived=null"
    for count in (100, 10_000):
        x, (x_error, y_error) = rng.standard_normal(count), rng.uniform(0.1, 0.3, (2, count))
        columns = rng.normal(x, x_error), x_error, rng.normal(1 + 1.5 * x, np.hypot(0.5, y_error)), y_error
        np.savetxt(file, np.transpose(columns), delimiter=",", header="x,x_error,y,y_error", comments="")
        ours, marginal, joint = bench.in_turns(
            methodcaller("interfaces", f"line of {count:,} points", ROOT / "configs/line.yaml", *changes),
            methodcaller("sampled", WITH_EMCEE, "line", file),
            methodcaller("sampled", NUTS, "joint_line", file),
        )
        yield from compared(ours, marginal | {f"{name}, sampling x": runs for name, runs in joint.items()})


def galaxy_from(title: str, catalogue: Path, bench: Bench) -> Rows:
    ours, numpyro, nutpie = bench.in_turns(
        lambda turn: turn.interfaces(title, JOBS / "galaxy.yaml", f"sources.file={catalogue}"),
        lambda turn: {"NumPyro": turn.peer("NumPyro", SHARED / "peers/nuts_galaxy.py", catalogue)},
        lambda turn: turn.sampled(("nutpie",), "galaxy", catalogue),
    )
    return compared(ours, numpyro | nutpie)


def galaxy(bench: Bench) -> Rows:
    return galaxy_from("galaxy", shared_job("galaxy")[1], bench)


def other_galaxy(bench: Bench) -> Rows:
    return galaxy_from("another galaxy, of 3000", simulated_like(bench, "galaxy", 3000, OTHER_GALAXY), bench)


def many(bench: Bench, true: np.ndarray, error: float, population: dict, priors: dict, shares: int) -> Rows:
    """A population of x with a flat Dirichlet prior on its shares, whose peers' model has the same name."""
    model = population["model"]
    job, file = bench.folder / f"{model}.yaml", bench.folder / f"{model}.csv"
    columns = np.random.default_rng(2).normal(true, error), np.full(len(true), error)
    np.savetxt(file, np.transpose(columns), delimiter=",", header="x,x_error", comments="")
    sections = {
        "sources": {"file": file.name, "measured": {"x": {}}},
        "population": [population | {"of": "x", "weights": "w"}],
        "priors": priors | {"w": {"model": "dirichlet", "concentration": [1] * shares}},
    }
    job.write_text(json.dumps(sections))
    title = f"{model} with {len(priors) + shares - 1} hyper-parameters"
    return duel(bench, title, job, NUTS, model, file)


def histogram(bench: Bench) -> Rows:
    true = np.random.default_rng(1).normal(0, 1.2, 2000)
    population = {"model": "histogram", "edges": HISTOGRAM_EDGES.tolist()}
    return many(bench, true[np.abs(true) < HISTOGRAM_EDGES[-1]][:1000], 0.15, population, {}, len(HISTOGRAM_EDGES) - 1)


def mixture(bench: Bench) -> Rows:
    rng, count = np.random.default_rng(1), len(MIXTURE_MEANS)
    member = rng.choice(count, 2000, p=rng.dirichlet(np.full(count, 10)))
    true = rng.normal(MIXTURE_MEANS[member], rng.uniform(0.8, 1.4, count)[member])
    components, priors = [], {}
    for k in range(count):
        components.append({"model": "normal", "mean": f"mean{k}", "sd": f"sd{k}"})
        priors[f"mean{k}"] = {"model": "uniform", "min": f"mean{k - 1}" if k else -MIXTURE_END, "max": MIXTURE_END}
        priors[f"sd{k}"] = [0.1, 5]
    return many(bench, true, 0.3, {"model": "mixture", "components": components}, priors, count)


def scaling(name: str, bench: Bench) -> Rows:
    """The ratio is of the time to that for a tenth of the sources."""
    before: dict[str, list[Timed]] = {}
    for count in (count for count in SIZES[name] if count <= bench.max_sources):
        run = partial(bench.runs, JOBS / f"{name}.yaml", f"sources.file={simulated_like(bench, name, count)}")
        for command in ("run", "summary", "plot"):
            now = run() if command == "run" else [timed(*HIERMC, command, bench.chain, "--json", allowed=NOT_CONVERGED)]
            row = Row(f"{name} of {count:,}: `{command}`", (speed if command == "run" else cost)(now))
            if tenth := before.get(command):
                row = row._replace(theirs=f"a tenth as many: {cost(tenth)}", ratio=seconds(now) / seconds(tenth))
            before[command] = now
            yield row


def compile_lisa(bench: Bench) -> None:
    """Fills numba's cache."""
    bench.run(JOBS / "lisa.yaml", "sources.simulate.n=20", "sampler.ess=50")


def cores(name: str, bench: Bench) -> Rows:
    if name == "lisa":
        compile_lisa(bench)
    job = JOBS / f"{name}.yaml", "sampler.ess=4000"
    # A seed gives the same draws on any number of cores, so its two runs make a pair.
    [sides] = bench.in_turns(lambda turn: {"one": turn.runs(*job), "two": turn.runs(*job, cores=2)})
    one, two = sides.values()
    low, ratio, high = np.quantile([a.seconds / b.seconds for a, b in zip(one, two, strict=True)], [0.25, 0.5, 0.75])
    baseline = f"one core: {speed(one)}; the middle half of the ratios is {low:.3g} to {high:.3g}"
    yield Row(f"{name} to an ESS of 4000, two cores", speed(two), baseline, ratio)


def startup(bench: Bench) -> Rows:
    """The ratio is of hiermc's time to that of the imports."""
    bench.run(JOBS / "toy2.yaml")
    imports = [timed(sys.executable, "-c", "import numpy, h5py") for _ in range(STARTS)]
    for words in (("--help",), ("summary", bench.chain)):
        runs = [timed(*HIERMC, *words, allowed=NOT_CONVERGED) for _ in range(STARTS)]
        baseline = f"`import numpy, h5py`: {cost(imports)}"
        yield Row(f"`hiermc {words[0]}`", cost(runs), baseline, seconds(runs) / seconds(imports))


def lisa(bench: Bench) -> Rows:
    """The ratio is of the full likelihood's time to the Fisher approximation's."""
    compile_lisa(bench)
    fisher = bench.runs(JOBS / "lisa.yaml", "sources.fisher={distance: inverse}")
    for title, runs in bench.interfaces("lisa", JOBS / "lisa.yaml").items():
        yield Row(title, speed(runs), f"with Fisher errors: {speed(fisher)}", seconds(runs) / seconds(fisher))


def study(bench: Bench) -> Rows:
    command = *HIERMC, "study", JOBS / "toy2_study.yaml", "--overwrite", *QUIETLY, "--output", bench.folder
    for size in (30, 90):  # the job's own, and one long enough to hide the start-up and the figures
        one, two = (timed(*command, *settings(f"study.realisations={size}"), cores=count) for count in (1, 2))
        title = f"toy2_study of {2 * size} runs, two cores"
        yield Row(title, cost([two]), f"one core: {cost([one])}", one.seconds / two.seconds)


def gwpopulation(bench: Bench, seed: int) -> Timed:
    """Its best case: with mmax free, its NUTS does not converge."""
    script = bench.peers, SHARED / "peers/gwpopulation_baseline.py", SHARED / "data/gw"
    run = timed(*script, "--skip-points", "--fix-mmax", 87, "--draws", 1500, "--seed", 1 + seed, *bench.peer_options)
    figures = {name: each | {"ess": each["ess_bulk"]} for name, each in run.report["posterior"].items()}
    return logged("gwpopulation", replace(run, report={"parameters": figures}))


def black_holes(bench: Bench) -> Rows:
    ours, theirs = bench.in_turns(
        lambda turn: turn.interfaces("black_holes", JOBS / "black_holes.yaml"),
        lambda turn: {"gwpopulation with `mmax` fixed": [gwpopulation(turn, seed) for seed in turn.seeds_of_peers]},
    )
    return compared(ours, theirs, NEAR)


def coming_catalogue(bench: Bench) -> Rows:
    timed(sys.executable, ROOT / "scripts/coming_catalogue.py", bench.folder)
    for title, runs in bench.interfaces("coming catalogue", bench.folder / "coming.yaml").items():
        pull = max(abs(each["pull"] or 0) for run in runs for each in run.report["parameters"].values())
        yield Row(title, f"{speed(runs)}; largest pull {pull:.1f}")


def evidence(name: str, bench: Bench) -> Rows:
    """Both sides' times vary with the seed, so both get hiermc's number of seeds, in turns."""
    job = JOBS / f"{name}.yaml"
    nested = sys.executable, ROOT / "scripts/nested.py", job
    commands = {"hiermc": (*HIERMC, "select", job, "--error", 0.1, *QUIETLY), "nautilus": nested}
    [sides] = bench.in_turns(lambda turn: {key: [timed(*c, "--seed", turn.first_seed)] for key, c in commands.items()})
    ours, theirs = sides.values()
    answers = [run.report["models"][name] for run in ours], [run.report for run in theirs]
    logs, errors = (
        np.median([[each[key] for each in side] for side in answers], 1) for key in ("ln_evidence", "error")
    )
    a, b = (f"ln Z = {log:.2f} ± {error:.2f}" for log, error in zip(logs, errors, strict=True))
    if np.ptp(logs) > 4 * np.hypot(*errors):
        raise ValueError(f"hiermc has {a} and nautilus {b}")
    cells = f"{a}; {cost(ours)}", f"nautilus: {b}; {cost(theirs)}"
    yield Row(f"evidence of {name}", *cells, seconds(theirs) / seconds(ours))
    stock = timed(*nested, "--live", 2000, "--networks", 4, "--timeout", PATIENCE * seconds(ours))
    cells = cost(ours), f"nautilus: {'done' if stock.report['finished'] else 'stopped unfinished'}; {cost([stock])}"
    yield Row(f"evidence of {name}, against nautilus's defaults", *cells, stock.seconds / seconds(ours))


def model_grid(bench: Bench) -> Rows:
    with redirect_stdout(io.StringIO()) as printed:
        time_grid(bench.folder)
    yield Row("`hiermc compare`", "; ".join(printed.getvalue().splitlines()))


CASES: dict[str, Callable[[Bench], Rows]] = {
    **{f"jobs:{name}": partial(small_job, name) for name in SMALL_JOBS},
    **{case.__name__: case for case in (line, galaxy, other_galaxy, startup, lisa, study, black_holes)},
    **{f"many:{case.__name__}": case for case in (histogram, mixture)},
    **{f"scaling:{name}": partial(scaling, name) for name in SIZES},
    **{f"cores:{name}": partial(cores, name) for name in ("galaxy", "lisa")},
    **{f"evidence:{name}": partial(evidence, name) for name in ("toy2_noise", "sculptor", "black_holes")},
    **{case.__name__: case for case in (model_grid, coming_catalogue)},
}
