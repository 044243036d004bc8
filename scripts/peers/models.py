"""The benchmarks' posteriors, each written once for NumPy (`xp` is numpy) and for JAX (`xp` is jax.numpy).

Sources are integrated out where that has a closed form, and are otherwise sampled in whitened coordinates. Every
chain starts near the answer. Constants are left out, and a prior with no end is cut where it has no weight.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

PLEIADES_PARALLAX, PLEIADES_SPREAD = 7.36, 0.18
HISTOGRAM_EDGES = np.linspace(-3, 3, 32)
MIXTURE_MEANS, MIXTURE_END = np.linspace(-45, 45, 10), 60


@dataclass(frozen=True)
class Posterior:
    names: list[str]
    potential: Callable[[dict[str, Any]], Any]
    """−ln p of a state: unbounded "hypers" and, for a joint model, "sources"."""
    hypers: Callable[[Any], Any]
    """From unbounded coordinates to the values of `names`, along the last axis."""
    start: dict[str, Any]


def posterior(xp, boxes, log_density, sources=0, weights=()):
    """`boxes` gives each name its (low, high, start), and `weights` is the start of shares with a flat Dirichlet prior.

    `log_density` takes the boxes' values, then any shares, then any sources. Each has a last axis that meets the
    sources, and a first one for emcee's walkers.
    """
    # Shares are broken off a stick, since those coordinates are nearly independent in the posterior too.
    breaks = [(0, 1, share / sum(weights[k:])) for k, share in enumerate(weights[:-1])]
    low, high, start = np.array([*boxes.values(), *breaks], float).T
    origin = np.log((start - low) / (high - start))

    def bounded(xp, free):
        rise, fall = -xp.logaddexp(0, -origin - free), -xp.logaddexp(0, origin + free)
        values = (low + (high - low) * xp.exp(rise))[..., : len(boxes)]
        if not breaks:
            return values, [], (rise + fall).sum(-1)
        log_rest = xp.cumsum(fall[..., len(boxes) :], -1)
        log_shares = xp.concatenate([(rise - fall)[..., len(boxes) :] + log_rest, log_rest[..., -1:]], -1)
        return values, [xp.exp(log_shares)], (rise + fall).sum(-1) + log_rest[..., :-1].sum(-1)

    def potential(state):
        values, shares, log_jacobian = bounded(xp, state["hypers"])
        return -log_jacobian - log_density(*values.T[..., None], *shares, *([state["sources"]] if sources else []))

    def hypers(free):  # JAX would compile again for each length of chain
        values, shares, _ = bounded(np, free.astype(float))
        return np.concatenate([values, *(each[..., :-1] for each in shares)], -1)

    state = {"hypers": np.zeros(len(low))} | ({"sources": np.zeros(sources)} if sources else {})
    return Posterior([*boxes, *(f"w[{k}]" for k in range(len(breaks)))], potential, hypers, state)


def columns(file, *names):
    with open(file) as lines:
        header = next(lines).strip().split(",")
        return np.loadtxt(lines, delimiter=",", usecols=[header.index(name) for name in names]).T


def measured(file, name):
    return columns(file, name, f"{name}_error")


def normal(xp, miss, variance):
    return -(miss**2 / variance + xp.log(variance)) / 2


def bivariate_normal(xp, x, y, xx, yy, xy):
    return normal(xp, x, xx) + normal(xp, y - xy / xx * x, yy - xy**2 / xx)


def log_distances(xp, pulls, seen, error, mean, sd):
    """ln d of sources that were measured in 1/d, with its log Jacobian and log likelihood.

    `pulls` are standard under a normal approximation to ln d, given a population of about this `mean` and `sd`. So a
    precise source is centred and a vague one is not.
    """
    ratio, location = np.maximum(seen, 0) / error, -np.log(np.abs(seen))
    precision = ratio**4 / (ratio**2 + 9)  # below a few errors, 1/d bounds d on one side only
    variance = 1 / (precision + sd**-2)
    log_distance = location + variance * (mean - location) / sd**2 + xp.sqrt(variance) * pulls
    return log_distance, xp.log(variance) / 2 + normal(xp, seen - xp.exp(-log_distance), error**2)


def toy1(xp, file):
    x, error = measured(file, "x")
    return posterior(xp, {"alpha": (0.1, 10, 2)}, lambda alpha: normal(xp, x, alpha**2 + error**2).sum(-1))


def _toy2(xp, seen, alpha, error, pulls):
    log_distance, rest = log_distances(xp, pulls, seen, error, 0.0, 1.0)
    return (rest + log_distance + normal(xp, xp.exp(log_distance), alpha**2)).sum()


def toy2(xp, file):
    seen, error = measured(file, "inverse_distance")
    return posterior(xp, {"alpha": (0.1, 10, 2)}, lambda alpha, pulls: _toy2(xp, seen, alpha, error, pulls), len(seen))


def toy2_noise(xp, file):
    seen, _ = measured(file, "inverse_distance")
    boxes = {"alpha": (0.1, 10, 2), "beta": (1e-3, 0.2, 0.05)}
    return posterior(xp, boxes, lambda *state: _toy2(xp, seen, *state), len(seen))


def eight_schools(xp, file):
    effect, error = measured(file, "effect")

    def log_density(mu, tau):
        prior = normal(xp, mu, 25.0) - xp.log1p((tau / 5) ** 2)
        return normal(xp, effect - mu, tau**2 + error**2).sum(-1) + prior[..., 0]

    return posterior(xp, {"mu": (-40, 40, 4), "tau": (0, 200, 3)}, log_density)


def pleiades_depth(xp, file):
    parallax, error = measured(file, "parallax")

    def log_density(centre, depth, pulls):  # the cut at a distance of 0 is ten depths away
        log_distance, rest = log_distances(xp, pulls, parallax, error, xp.log(centre), depth / centre)
        prior = 2 * xp.log(centre) - centre + xp.log(depth) - depth / 0.005
        return (rest + log_distance + normal(xp, xp.exp(log_distance) - centre, depth**2)).sum() + prior[0]

    return posterior(xp, {"centre": (0, 1, 0.135), "depth": (0, 1, 0.01)}, log_density, len(parallax))


def pleiades(xp, file):
    """Proper motions are integrated out, given the error in each star's parallax."""
    names = "parallax parallax_error pmra pmra_error pmdec pmdec_error"
    names += " parallax_pmra_corr parallax_pmdec_corr pmra_pmdec_corr"
    parallax, error, ra, ra_error, dec, dec_error, with_ra, with_dec, between = columns(file, *names.split())
    ra_shift, dec_shift = with_ra * ra_error, with_dec * dec_error
    xx, yy = ra_error**2 - ra_shift**2, dec_error**2 - dec_shift**2
    xy = between * ra_error * dec_error - ra_shift * dec_shift
    near = np.abs(parallax - PLEIADES_PARALLAX) < 3 * np.hypot(error, PLEIADES_SPREAD)
    guess = np.where(near, -np.log(PLEIADES_PARALLAX), -1), np.where(near, PLEIADES_SPREAD / PLEIADES_PARALLAX, 1)

    def log_density(members, centre, depth, mu, sigma, mean_ra, mean_dec, sd_ra, sd_dec, rho, pulls):
        log_distance, rest = log_distances(xp, pulls, parallax, error, *guess)
        cluster = xp.log(members) + log_distance + normal(xp, xp.exp(log_distance) - centre, depth**2)
        field = xp.log1p(-members) + normal(xp, log_distance - mu, sigma**2)
        miss = (parallax - xp.exp(-log_distance)) / error
        motion = ra - mean_ra - ra_shift * miss, dec - mean_dec - dec_shift * miss
        rest += bivariate_normal(xp, *motion, xx + sd_ra**2, yy + sd_dec**2, xy + rho * sd_ra * sd_dec)
        return (rest + xp.logaddexp(cluster, field)).sum()

    boxes = {"members": (0, 1, 0.9), "centre": (0.1, 0.2, 0.136), "depth": (1e-4, 0.02, 0.003)}
    boxes |= {"field_mu": (-4, 1, -1), "field_sigma": (0.2, 3, 1), "mean_pmra": (10, 30, 20)}
    boxes |= {"mean_pmdec": (-55, -35, -45), "sd_pmra": (0.1, 5, 1.3), "sd_pmdec": (0.1, 5, 1.5), "rho": (-1, 1, -0.2)}
    return posterior(xp, boxes, log_density, len(parallax))


def sculptor(xp, file):
    velocity, error = np.loadtxt(file, usecols=(6, 7)).T

    def log_density(members, mean, sd, field_mean, field_sd):
        dwarf, field = (
            xp.exp(normal(xp, velocity - centre, width**2 + error**2))
            for centre, width in ((mean, sd), (field_mean, field_sd))
        )
        return xp.log(members * dwarf + (1 - members) * field).sum(-1)

    boxes = {"members": (0, 1, 0.9), "systemic": (-300, 300, 111), "dispersion": (0.1, 25, 9)}
    return posterior(xp, boxes | {"foreground_mean": (-300, 300, 40), "foreground_sd": (25, 300, 100)}, log_density)


def field_stars(xp, file):
    from astropy.io import fits

    table = fits.getdata(file)
    parallax, error = table["parallax"].astype(float), table["parallax_error"].astype(float)

    def log_density(mu, sigma, pulls):
        log_distance, rest = log_distances(xp, pulls, parallax, error, mu, sigma)
        return (rest + normal(xp, log_distance - mu, sigma**2)).sum()

    return posterior(xp, {"mu": (-2, 4, 1.3), "sigma": (0.05, 3, 1)}, log_density, len(parallax))


def stacked_samples(xp, file):
    samples = np.loadtxt(file)

    def log_density(mean, spread):
        terms = xp.exp(normal(xp, samples - mean[..., None], spread[..., None] ** 2))
        return xp.log(terms.sum(-1)).sum(-1)

    return posterior(xp, {"mean": (-80, 400, 0), "spread": (0, 480, 10)}, log_density)


def _line(xp, x, y, log_likelihood, sources=0):
    def log_density(intercept, slope, scatter, x_mean, x_sd, *pulls):
        prior = -((intercept**2 + slope**2 + x_mean**2) / 100 + scatter**2 / 4 + x_sd**2 / 25) / 2
        return log_likelihood(intercept, slope, scatter, x_mean, x_sd, *pulls).sum(-1) + prior[..., 0]

    slope, intercept = np.polyfit(x, y, 1)
    boxes = {"intercept": (-10, 10, intercept), "slope": (-10, 10, slope), "scatter": (0, 10, np.std(y - slope * x))}
    return posterior(xp, boxes | {"x_mean": (-10, 10, x.mean()), "x_sd": (0, 10, x.std())}, log_density, sources)


def line(xp, file):
    x, x_error, y, y_error = columns(file, "x", "x_error", "y", "y_error")

    def log_likelihood(intercept, slope, scatter, x_mean, x_sd):
        covariance = x_sd**2 + x_error**2, (slope * x_sd) ** 2 + scatter**2 + y_error**2, slope * x_sd**2
        return bivariate_normal(xp, x - x_mean, y - intercept - slope * x_mean, *covariance)

    return _line(xp, x, y, log_likelihood)


def joint_line(xp, file):
    """With each true x sampled, as it must be unless x is normal. The true y is still integrated out."""
    x, x_error, y, y_error = columns(file, "x", "x_error", "y", "y_error")

    def log_likelihood(intercept, slope, scatter, x_mean, x_sd, pulls):
        true = x + x_error * pulls
        on_line = normal(xp, y - intercept - slope * true, scatter**2 + y_error**2)
        return on_line + normal(xp, true - x_mean, x_sd**2) - pulls**2 / 2

    return _line(xp, x, y, log_likelihood, len(x))


def histogram(xp, file):
    from scipy.special import ndtr

    x, error = measured(file, "x")
    chances = np.diff(ndtr((HISTOGRAM_EDGES[:, None] - x) / error), axis=0)
    counts = np.histogram(x, HISTOGRAM_EDGES)[0] + 1
    return posterior(xp, {}, lambda shares: xp.log(shares @ chances).sum(-1), weights=counts)


def mixture(xp, file):
    """Each mean's prior starts at the one before, which components this far apart never come near."""
    x, error = measured(file, "x")
    count = len(MIXTURE_MEANS)

    def log_density(*values):
        means, sds = xp.stack(values[:count], -2), xp.stack(values[count:-1], -2)
        variance = sds**2 + error**2
        terms = values[-1][..., None] * xp.exp(-((x - means) ** 2) / (2 * variance)) / xp.sqrt(variance)
        return xp.log(terms.sum(-2)).sum(-1) - xp.log(MIXTURE_END - means[..., :-1, 0]).sum(-1)

    boxes = {f"mean{k}": (mean - 5, mean + 5, mean) for k, mean in enumerate(MIXTURE_MEANS)}
    boxes |= {f"sd{k}": (0.1, 5, 1) for k in range(count)}
    return posterior(xp, boxes, log_density, weights=np.ones(count))


def galaxy(xp, file):
    """The potential of the NumPyro baseline, whose folder must be on PYTHONPATH."""
    import nuts_galaxy

    return Posterior(list(nuts_galaxy.PRIORS), *nuts_galaxy.build(*nuts_galaxy.read(file)))
