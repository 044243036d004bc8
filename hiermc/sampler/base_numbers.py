"""Base numbers: the logistic random numbers, of about unit variance, that a proposal turns into points."""

import math

import numpy as np

from hiermc.arrays import Array
from hiermc.likelihoods.base import BASE_SCALE

GOLDEN = (5**0.5 - 1) / 2


def log_base_density(base: Array) -> Array:
    """Summed over the first axis."""
    falling = np.abs(base) * (-1 / BASE_SCALE)
    total = falling.sum(0)
    np.exp(falling, out=falling)
    falling += 1
    return total - 2 * np.log(falling.prod(0)) - len(base) * float(np.log(BASE_SCALE))


def draw_base(shape: tuple[int, ...], dtype: type, rng: np.random.Generator) -> Array:
    return _in_strata(np.zeros(shape, dtype), 1, rng)


def with_companions(first: Array, pairs: int, strata: int, rng: np.random.Generator) -> Array:
    """`first`, (residual, walker, 1, source), and fresh numbers that make it up to `pairs`.

    Each coordinate's |u| has equally likely strata, through which the pairs go round from the one that holds `first`.
    So every pair is a fair draw, and none can be told from the others. A mirror image cancels the odd part of a pool's
    error, and the strata most of the even part. With one stratum the pairs are independent.
    """
    beyond = np.exp(np.abs(first) * (-1 / BASE_SCALE))
    beyond *= 2 * strata / (1 + beyond)  # the chance of a larger |u|, in strata
    ahead = np.outer(_strides(len(first), strata), np.arange(1, pairs)) % strata
    stratum = np.floor(beyond.clip(0, strata - 0.5)) + ahead[:, None, :, None].astype(first.dtype)
    stratum -= (stratum >= strata) * first.dtype.type(strata)
    return np.concatenate([first, _in_strata(stratum, strata, rng)], 2)


def _strides(size: int, strata: int) -> list[int]:
    """For each coordinate, a stride that visits every stratum. They differ, so that the pairs form an even lattice."""
    strides = [stride for stride in range(1, strata + 1) if math.gcd(stride, strata) == 1]
    return [min(strides, key=lambda stride: abs(stride - row * GOLDEN % 1 * strata)) for row in range(size)]


def _in_strata(stratum: Array, strata: int, rng: np.random.Generator) -> Array:
    """A base number in each of these strata, which count inwards from the tails. It uses up its argument."""
    signed = _signed_uniform(stratum.size, stratum.dtype, rng).reshape(stratum.shape)
    size = np.abs(signed)
    stratum *= 0.5
    stratum += size
    np.divide(strata - stratum, stratum, out=stratum)
    np.log(stratum, out=stratum)
    signed /= size
    signed *= BASE_SCALE
    signed *= stratum
    return signed


def uniform(shape: tuple[int, ...], dtype: np.dtype, rng: np.random.Generator) -> Array:
    """Above 0, and up to 1."""
    return 2 * np.abs(_signed_uniform(math.prod(shape), dtype, rng)).reshape(shape)


def _signed_uniform(count: int, dtype: np.dtype, rng: np.random.Generator) -> Array:
    """Within ±1/2, and never 0. Made from raw bits, they come three times faster than from `rng.random`."""
    words = rng.bit_generator.random_raw(-(-count * dtype.itemsize // 8)).view(f"i{dtype.itemsize}")[:count]
    words |= 1
    signed = words.astype(dtype)
    signed *= 256.0**-dtype.itemsize
    return signed
