"""Time one sweep of the galaxy job for each source, beside the least that its arithmetic and memory traffic allow.

The floor is for a perfectly fused kernel with NumPy's own float32 functions, whose sums and products come free.
"""

import timeit
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from timing import SHARED

import hiermc
from hiermc.sampler.group import Stretch, advance
from hiermc.sampler.schedule import Course, build_move
from hiermc.sampler.team import Team

PAIRS, SWEEPS = 2, 32
MAKING = Counter(sin=3, sqrt=1, log=4, exp=2, reciprocal=3)
"""For a point: its base numbers and their density, 1/d, the Galactic coordinates, the Jacobians and ln M."""
WEIGHING = Counter(tanh=1, exp=3, log=2)
"""For a point at each value of the hyper-parameters: bulge and disk, the chirp mass, and its weight."""
MAKING_FLOATS, WEIGHING_FLOATS = 9, 6
"""For a point: four base numbers, four features and a fixed weight; then the last five again, and a weight."""


def nanoseconds(work: Callable[[], object], count: int, number: int = 1) -> float:
    return min(timeit.repeat(work, number=number, repeat=5)) / number / count * 1e9


def main() -> None:
    job = hiermc.load_job(SHARED / "jobs/galaxy.yaml")
    course = Course.begin(Team(job.model), job.settings)
    group, walkers = course.groups[0], len(course.groups[0].scores)
    x, out = np.random.default_rng(0).uniform(0.1, 1, (2, 2 * PAIRS * walkers * len(job.model))).astype(np.float32)
    rates = {f: nanoseconds(lambda f=f: getattr(np, f)(x, out=out), x.size, 20) for f in MAKING + WEIGHING}
    per_float = nanoseconds(lambda: np.copyto(out, x), 2 * x.size, 20)
    print("| Updates | Sweep | Arithmetic | Memory |\n|---|---|---|---|")
    for updates, steps in ((1, 1), (2, 4)):
        tuning = replace(course.tuning, pairs=np.full(len(job.model), PAIRS), updates=updates, steps=steps)
        move, count = build_move(job.model, job.settings, tuning, walkers), SWEEPS * walkers * len(job.model)
        sweep = nanoseconds(lambda move=move, steps=steps: advance(move, group, Stretch(0, SWEEPS * steps, 1)), count)
        arithmetic = sum(rate * (MAKING[f] + (updates * steps + 1) * WEIGHING[f]) for f, rate in rates.items())
        memory = per_float * (MAKING_FLOATS + (updates * steps + 1) * WEIGHING_FLOATS)
        print(f"| {updates * steps} | {sweep:.0f} ns | {2 * PAIRS * arithmetic:.0f} ns | {2 * PAIRS * memory:.0f} ns |")


if __name__ == "__main__":
    main()
