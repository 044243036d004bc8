"""The response of a rigid triangle with finite arms, written once and compiled.

Lengths are in light-seconds or arm lengths, and phases in turns. Everything in the loop over times is inline
arithmetic, sines included, so that the loop runs in vector registers.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from hiermc.arrays import Array

_OPTIONS: dict[str, Any] = {"fastmath": True, "error_model": "numpy", "cache": True}
_SINE = tuple((-1) ** k * math.pi ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(8))
_COSINE = tuple((-1) ** k * math.pi ** (2 * k) / math.factorial(2 * k) for k in range(9))
Vector = tuple[float, float, float]


@njit(forceinline=True, **_OPTIONS)
def _turn(turns: float) -> complex:
    """exp(2πi turns) to 1e-11, from the Taylor series of the half angle."""
    x = turns - np.rint(turns)
    s, c, u = _SINE, _COSINE, x * x
    sine = x * (s[0] + u * (s[1] + u * (s[2] + u * (s[3] + u * (s[4] + u * (s[5] + u * (s[6] + u * s[7])))))))
    tail = c[4] + u * (c[5] + u * (c[6] + u * (c[7] + u * c[8])))
    cosine = c[0] + u * (c[1] + u * (c[2] + u * (c[3] + u * tail)))
    return complex(1 - 2 * sine * sine, 2 * sine * cosine)


@njit(forceinline=True, **_OPTIONS)
def _scaled(factor: float, z: complex) -> complex:
    """A real times a complex number, without the multiplications by zero."""
    return complex(factor * z.real, factor * z.imag)


@njit(forceinline=True, **_OPTIONS)
def _wave_frame(x: float, y: float, z: float) -> tuple[Vector, Vector, Vector]:
    """The direction of travel k and the polarisation basis e1, e2, for a source towards the ecliptic (x, y, z)."""
    flat = math.sqrt(x * x + y * y) + 1e-300
    return (-x, -y, -z), (y / flat, -x / flat, 0.0), (-z * x / flat, -z * y / flat, flat)


@njit(forceinline=True, **_OPTIONS)
def _in_frame(frame: tuple[Vector, Vector, Vector], x: float, y: float, z: float) -> Vector:
    k, e1, e2 = frame
    return k[0] * x + k[1] * y + k[2] * z, e1[0] * x + e1[1] * y, e2[0] * x + e2[1] * y + e2[2] * z


@njit(forceinline=True, **_OPTIONS)
def _arm(
    start: Vector, end: Vector, lag_start: complex, lag_end: complex, half: complex, out: float, back: float
) -> tuple[float, float, complex]:
    """One arm's patterns H_plus and H_cross over 1 - μ², and its transfer `out` U_ij + `back` U_ji.

    `half` is exp(-iw/2) and the lags are exp(-iw k·r/2), so both sincs come from their product.
    """
    mu, along_1, along_2 = start[0] - end[0], start[1] - end[1], start[2] - end[2]
    across = 1 / (along_1 * along_1 + along_2 * along_2 + 1e-300)
    tilt = lag_start * lag_end.conjugate()
    with_wave, against = -(half * tilt.conjugate()).imag * (1 + mu), -(half * tilt).imag * (1 - mu)
    transfer = out * with_wave + back * against + _scaled(out * against + back * with_wave, half * half)
    return (
        (along_1 * along_1 - along_2 * along_2) * across,
        2 * along_1 * along_2 * across,
        transfer * lag_start * lag_end,
    )


@njit(forceinline=True, **_OPTIONS)
def _at_centre(orbit: Array, j: int, wave: Vector, k: Vector) -> tuple[float, float]:
    """The emitted frequency and the heterodyned phase of the wave that passes the triangle's centre at time j."""
    frequency, offset, rate = wave
    time, delay = orbit[0, j], k[0] * orbit[1, j] + k[1] * orbit[2, j]
    emitted = time - delay
    bend = 11 / 3 * rate * rate / frequency * emitted
    phase = offset * time - frequency * delay + (rate / 2 + bend / 6) * emitted * emitted
    return frequency + (rate + bend / 2) * emitted, phase


@njit(forceinline=True, **_OPTIONS)
def _response(
    orbit: Array, j: int, arm: float, wave: Vector, frame: tuple[Vector, Vector, Vector], mix: Vector
) -> tuple[complex, complex, complex]:
    """B_plus and B_cross of the channel `mix` · (X, Y, Z) at time j, and the factor that they share."""
    frequency, phase = _at_centre(orbit, j, wave, frame[0])
    arm_turns = frequency * arm
    r1 = _in_frame(frame, orbit[3, j], orbit[4, j], orbit[5, j])
    r2 = _in_frame(frame, orbit[6, j], orbit[7, j], orbit[8, j])
    r3 = (-r1[0] - r2[0], -r1[1] - r2[1], -r1[2] - r2[2])
    half, lag1, lag2 = _turn(-arm_turns / 2), _turn(-arm_turns * r1[0] / 2), _turn(-arm_turns * r2[0] / 2)
    lag3 = (lag1 * lag2).conjugate()
    # X = U_12 - U_13, and cyclically
    p1, c1, u1 = _arm(r1, r2, lag1, lag2, half, mix[0], -mix[1])
    p2, c2, u2 = _arm(r2, r3, lag2, lag3, half, mix[1], -mix[2])
    p3, c3, u3 = _arm(r3, r1, lag3, lag1, half, mix[2], -mix[0])
    plus = _scaled(p1, u1) + _scaled(p2, u2) + _scaled(p3, u3)
    cross = _scaled(c1, u1) + _scaled(c2, u2) + _scaled(c3, u3)
    return plus, cross, _scaled(orbit[9, j] / (4 * math.pi * arm_turns), _turn(phase - arm_turns / 2))


@njit(**_OPTIONS)
def bases(orbit: Array, arm: float, waves: Array, mixes: Array, out: Array) -> None:
    """Fill out[source, polarisation, channel, time]. `waves` rows are f, f - fref, df/dt and the direction."""
    for source in range(waves.shape[1]):
        wave = waves[0, source], waves[1, source], waves[2, source]
        frame = _wave_frame(waves[3, source], waves[4, source], waves[5, source])
        for channel in range(mixes.shape[1]):
            mix = mixes[source, channel, 0], mixes[source, channel, 1], mixes[source, channel, 2]
            for j in range(orbit.shape[1]):
                plus, cross, shared = _response(orbit, j, arm, wave, frame, mix)
                out[source, 0, channel, j], out[source, 1, channel, j] = plus * shared, cross * shared


@njit(**_OPTIONS)
def carriers(orbit: Array, waves: Array, out: Array) -> None:
    """Fill out[source, time] with exp(iΘ)."""
    for source in range(waves.shape[1]):
        wave = waves[0, source], waves[1, source], waves[2, source]
        k = _wave_frame(waves[3, source], waves[4, source], waves[5, source])[0]
        for j in range(orbit.shape[1]):
            out[source, j] = _turn(_at_centre(orbit, j, wave, k)[1])


@njit(**_OPTIONS)
def products(orbit: Array, arm: float, waves: Array, mixes: Array, data: Array, out: Array) -> None:
    """Add <B_a, D> and <B_a, B_b> to out[8, point, source], for waves[6, point, source].

    `data` is [source, channel, real or imaginary, time]. Channels come in pairs, which share nearly all their work.
    """
    for source in range(waves.shape[2]):
        for first in range(0, mixes.shape[1], 2):
            m, d = mixes[source, first : first + 2], data[source, first : first + 2]
            mix_a, mix_b = (m[0, 0], m[0, 1], m[0, 2]), (m[1, 0], m[1, 1], m[1, 2])
            for point in range(waves.shape[1]):
                wave = waves[0, point, source], waves[1, point, source], waves[2, point, source]
                frame = _wave_frame(waves[3, point, source], waves[4, point, source], waves[5, point, source])
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
                for j in range(orbit.shape[1]):
                    plus_a, cross_a, shared = _response(orbit, j, arm, wave, frame, mix_a)
                    plus_b, cross_b, _ = _response(orbit, j, arm, wave, frame, mix_b)
                    seen_a = complex(d[0, 0, j], d[0, 1, j]) * shared.conjugate()
                    seen_b = complex(d[1, 0, j], d[1, 1, j]) * shared.conjugate()
                    on_plus = plus_a.conjugate() * seen_a + plus_b.conjugate() * seen_b
                    on_cross = cross_a.conjugate() * seen_a + cross_b.conjugate() * seen_b
                    overlap = plus_a.conjugate() * cross_a + plus_b.conjugate() * cross_b
                    power = _power(shared)
                    s0 += on_plus.real
                    s1 += on_plus.imag
                    s2 += on_cross.real
                    s3 += on_cross.imag
                    s4 += power * (_power(plus_a) + _power(plus_b))
                    s5 += power * (_power(cross_a) + _power(cross_b))
                    s6 += power * overlap.real
                    s7 += power * overlap.imag
                for row, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                    out[row, point, source] += total


@njit(forceinline=True, **_OPTIONS)
def _power(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
