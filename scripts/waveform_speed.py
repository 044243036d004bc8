"""Time one call of the LISA likelihood beside one waveform from fastgb: in batches, on one core each.

Usage: python scripts/waveform_speed.py [--peers PYTHON] [--seconds 3]
PYTHON is an interpreter that has the peer: pip install fastgb. Run nothing else meanwhile.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from statistics import median

import numpy as np
from timing import timed

BATCHES = (20, 200, 2000)
"""Each side is credited with its best."""
YEARS, SAMPLES = 4, 256
"""fastgb's samples must span the Doppler sidebands, which take 150 bins at 6 mHz. So the binaries stay below that."""


def sources(count: int) -> tuple[np.ndarray, ...]:
    """Frequency, chirp rate, longitude and latitude."""
    u = np.random.default_rng(0).random((4, count))
    return 0.004 + 0.002 * u[0], 1e-16 + 4e-16 * u[1], 2 * np.pi * u[2], np.arcsin(2 * u[3] - 1)


def hiermc_call(count: int) -> Callable[[], object]:
    """From a template's parameters to ln L in A and E, with each template against data of its own."""
    from hiermc.lisa.binaries import Binaries, chirp_mass
    from hiermc.lisa.mission import MISSIONS
    from hiermc.lisa.response import Detector, packed

    frequency, rate, l, b = sources(count)
    template = Binaries(frequency, chirp_mass(frequency, rate), np.full(count, 0.1), l, b, *np.full((3, count), 0.5))
    detector = Detector.tuned(MISSIONS["lisa"], frequency)
    signal = detector.signal(template)
    data, power = packed(signal), np.square(np.abs(signal)).sum((1, 2))

    def log_likelihood() -> np.ndarray:
        linear = detector.products(template.frequency, template.chirp_rate, template.direction, data)
        return linear.gain(template.polarisations) - power / 2

    if np.abs(log_likelihood()).max() > 1e-6:
        raise SystemExit("ln L is not 0 at the truth")
    return log_likelihood


def fastgb_call(count: int) -> Callable[[], object]:
    """From a template's parameters to X, Y and Z in the frequency domain, with no inner product."""
    from fastgb.fastgb import YEAR, FastGB
    from lisaorbits import EqualArmlengthOrbits

    frequency, rate, longitude, latitude = sources(count)
    rows = np.array([frequency, rate, np.full(count, 1e-23), latitude, longitude, *np.full((3, count), 0.5)]).T
    generator = FastGB(EqualArmlengthOrbits(), T=YEARS * YEAR, N=SAMPLES)
    return lambda: generator.get_fd_tdixyz(rows)


SIDES = {"hiermc": hiermc_call, "fastgb": fastgb_call}


def microseconds(side: str, count: int, seconds: float) -> float:
    """The median time for one template, once any compiling is done."""
    call, laps = SIDES[side](count), []
    call()
    stop = time.perf_counter() + seconds
    while (began := time.perf_counter()) < stop:
        call()
        laps.append(time.perf_counter() - began)
    return 1e6 * median(laps) / count


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--seconds", type=float, default=3, help="for each side and size of batch")
    parser.add_argument("--side", choices=SIDES, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        print(json.dumps({count: microseconds(arguments.side, count, arguments.seconds) for count in BATCHES}))
    else:
        best = {}
        for side, python in (("hiermc", sys.executable), ("fastgb", arguments.peers)):
            report = timed(python, __file__, "--side", side, "--seconds", arguments.seconds).report
            print(f"{side}: " + ", ".join(f"{each:.3g} µs in batches of {count}" for count, each in report.items()))
            best[side] = min(report.values())
        print(f"A likelihood call is {best['fastgb'] / best['hiermc']:.0f}x faster than a waveform from fastgb.")
