"""The time that NumPyro needs to start and compile a toy job: NUTS for two steps, with no useful draws.

Usage: python scripts/numpyro_toys.py toy1|toy2|toy2_noise CATALOGUE.csv
"""

import sys

import jax
import numpy as np
import numpyro
from numpyro.distributions import HalfNormal, Normal, Uniform
from numpyro.infer import MCMC, NUTS


def model(job: str, value: np.ndarray, error: np.ndarray) -> None:
    alpha = numpyro.sample("alpha", Uniform(0.1, 10))
    if job == "toy2_noise":
        error = numpyro.sample("beta", Uniform(1e-3, 0.2))
    with numpyro.plate("source", len(value)):
        seen = numpyro.sample("x", Normal(0, alpha)) if job == "toy1" else 1 / numpyro.sample("d", HalfNormal(alpha))
        numpyro.sample("value", Normal(seen, error), obs=value)


if __name__ == "__main__":
    chain = MCMC(NUTS(model), num_warmup=1, num_samples=1, progress_bar=False)
    chain.run(jax.random.PRNGKey(0), sys.argv[1], *np.loadtxt(sys.argv[2], delimiter=",", skiprows=1, usecols=(0, 1)).T)
    jax.block_until_ready(chain.get_samples())
    print("{}")
