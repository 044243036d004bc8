"""One binary's posterior in its physical parameters, written from the formulas. Only Detector is hiermc's."""

import emcee
import numpy as np
from scipy import stats

from hiermc.lisa.binaries import Binaries
from hiermc.lisa.response import Detector

NAMES = ("frequency", "chirp_mass", "distance", "l", "b", "cos_inclination", "polarisation", "phase")
ORIENTATION_VOLUME = 2 * np.pi * 2 * np.pi / 2
"""Of cos i, polarisation and phase, halved, since only one of the two equal modes is covered."""


def log_population(x):
    """Up to a constant, for the truth of configs/lisa.yaml. The frequency is too well known for its slope to count."""
    _, mass, d, l, b = x.T[:5]
    u, z = np.hypot(d * np.cos(b) * np.cos(l) - 8.5, d * np.cos(b) * np.sin(l)), d * np.sin(b)
    bulge = 0.2 * np.exp(-(u**2 + z**2) / 0.7**2) / (np.pi**1.5 * 0.7**3)
    disk = 0.8 * np.exp(-u / 2.6) / np.cosh(z / 0.3) ** 2 / (4 * np.pi * 2.6**2 * 0.3)
    ratio = mass / 0.25
    density = (bulge + disk) * d**2 * np.cos(b) / (ratio**-12 + 12 / 5 * ratio**5)
    return np.where((d > 0) & (mass > 0) & (mass < 1), np.log(density), -np.inf)


class Plain:
    def __init__(self, mission, true, noise, level=1):
        self.true, self.level = np.array(true), level
        self.detector = Detector.tuned(mission, self.true[:1])
        self.data = self.signal(self.true[None]) + level * noise

    def signal(self, x):
        f, mass, distance, *angles = x.T
        return self.detector.take(np.zeros(len(x), int)).signal(Binaries(f, mass, 1 / distance, *angles))

    def log_likelihood(self, x):
        misfit = ((self.data - self.signal(x)) / self.level).reshape(len(x), -1).view(float)
        return -0.5 * np.einsum("nk,nk->n", misfit, misfit)

    @np.errstate(all="ignore")
    def log_posterior(self, x):
        inside = (np.abs(x[:, 5]) < 1) & (np.abs(x[:, 6:] - self.true[6:]) < [np.pi / 4, np.pi]).all(1)
        total = log_population(x) + self.log_likelihood(x) - np.log(ORIENTATION_VOLUME)
        return np.where(inside & np.isfinite(total), total, -np.inf)

    def sample(self, walkers, steps):
        """(step, walker, parameter), after the first third."""
        spread = np.array([1e-10, 1e-4, 1e-2, 1e-4, 1e-4, 1e-3, 1e-2, 1e-2])
        start = self.true + spread * np.random.default_rng(0).uniform(-1, 1, (walkers, 8))
        moves = [(emcee.moves.DEMove(gamma0=gamma), 1) for gamma in (0.6, 0.3)]
        sampler = emcee.EnsembleSampler(walkers, 8, self.log_posterior, moves=moves, vectorize=True)
        state = emcee.State(start, random_state=np.random.RandomState(0).get_state())
        sampler.run_mcmc(state, steps // 10, thin_by=10)
        return sampler.get_chain(discard=steps // 30)

    def integral(self, chain, count):
        """Importance weights whose mean is ∫ L · prior, from a Student t fitted to the chain."""
        flat = chain.reshape(-1, 8)
        mean, sd = flat.mean(0), flat.std(0)
        proposal = stats.multivariate_t(np.zeros(8), np.corrcoef(flat.T), df=6, seed=1)
        units = proposal.rvs(count)
        log_posterior = np.concatenate([self.log_posterior(mean + sd * part) for part in np.array_split(units, 100)])
        return np.exp(log_posterior - proposal.logpdf(units)) * sd.prod()
