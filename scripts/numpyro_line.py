"""NumPyro's NUTS on the joint model of configs/line.yaml, until each hyper-parameter has an ESS of 1000.

Usage: python scripts/numpyro_line.py CATALOGUE.csv SEED

The true values are sampled as residuals in units of their errors, which suits errors below the scatter. The
hyper-parameters get a dense mass matrix, and the chain starts at a least-squares fit.
"""

import json
import sys
from typing import Any

import jax
import numpy as np
import numpyro
from numpyro.diagnostics import effective_sample_size
from numpyro.distributions import HalfNormal, Normal, biject_to
from numpyro.infer import NUTS, init_to_value

ESS, WARM_UP, BATCH = 1000, 300, 100
PRIORS = {
    "intercept": Normal(0, 10),
    "slope": Normal(0, 10),
    "scatter": HalfNormal(2),
    "x_mean": Normal(0, 10),
    "x_sd": HalfNormal(5),
}


def main(file: str, seed: int) -> None:
    x, x_error, y, y_error = np.loadtxt(file, delimiter=",", skiprows=1).T

    def model() -> None:
        h = {name: numpyro.sample(name, prior) for name, prior in PRIORS.items()}
        pulls = numpyro.sample("pulls", Normal().expand([2, len(x)]))
        true_x, true_y = x + x_error * pulls[0], y + y_error * pulls[1]
        numpyro.factor("x", Normal(h["x_mean"], h["x_sd"]).log_prob(true_x).sum())
        numpyro.factor("y", Normal(h["intercept"] + h["slope"] * true_x, h["scatter"]).log_prob(true_y).sum())

    slope, intercept = np.polyfit(x, y, 1)
    start = dict(zip(PRIORS, (intercept, slope, np.std(y - slope * x), x.mean(), x.std()), strict=True))
    start["pulls"] = np.random.default_rng(seed).standard_normal((2, len(x)))
    kernel = NUTS(model, dense_mass=[tuple(PRIORS)], init_strategy=init_to_value(values=start))

    def step(state: Any, _: None) -> tuple[Any, jax.Array]:
        state = kernel.sample(state, (), {})
        return state, jax.numpy.stack([biject_to(prior.support)(state.z[name]) for name, prior in PRIORS.items()])

    # One compiled loop serves warm-up and every batch, where MCMC.run would compile again for each.
    batch = jax.jit(lambda state: jax.lax.scan(step, state, length=BATCH))
    state = jax.jit(lambda key: kernel.init(key, WARM_UP, model_args=(), model_kwargs={}))(jax.random.PRNGKey(seed))
    state = jax.tree.map(np.asarray, state)  # weak types would force a second compilation
    chain, ess = np.empty((0, len(PRIORS))), np.zeros(1)
    while ess.min() < ESS:
        state, more = batch(state)
        chain = np.vstack([chain, more])
        if len(draws := chain[WARM_UP:]):
            ess = effective_sample_size(draws[None])
    figures = zip(PRIORS, draws.mean(0), draws.std(0), ess, strict=True)
    print(json.dumps({"parameters": {name: {"mean": mean, "sd": sd, "ess": n} for name, mean, sd, n in figures}}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
