"""Sample one of the posteriors in models.py with a peer, in one chain, until each hyper-parameter has enough bulk ESS.

Usage: python scripts/peers/sample.py SAMPLER MODEL CATALOGUE [--seed 0] [--ess 1000]
Each sampler imports only its own libraries, and measures ESS with them, since the whole process is timed.
"""

import argparse
import json
from contextlib import contextmanager, suppress
from functools import partial

import models
import numpy as np
from scipy.special import ndtri

WARM_UP, BATCH, MAX_STEPS = 300, 100, 100_000
WALKERS, BURN_IN = 32, 150


def jittered(start, seed):
    """At the mode, the sources would be far from typical."""
    rng = np.random.default_rng(seed)
    return {part: rng.uniform(-1, 1, x.shape) * (1 if part == "sources" else 1e-3) for part, x in start.items()}


# Each sampler yields the posterior, a function from a number of steps to at least that many unbounded draws with the
# axes (walker, step, name), and a function for the ESS of one series.


@contextmanager
def with_numpyro(model, seed):
    import jax
    from numpyro.diagnostics import effective_sample_size
    from numpyro.infer import NUTS

    posterior, batches = model(jax.numpy), []
    kernel = NUTS(potential_fn=posterior.potential, dense_mass=[("hypers",)])

    def step(state, _):
        state = kernel.sample(state, (), {})
        return state, state.z["hypers"]

    # One compiled loop serves warm-up and every batch, where MCMC.run would compile again for each.
    batch = jax.jit(lambda state: jax.lax.scan(step, state, length=BATCH))
    begin = jax.jit(lambda start: kernel.init(jax.random.PRNGKey(seed), WARM_UP, start, (), {}))
    state = jax.tree.map(np.asarray, begin(jittered(posterior.start, seed)))  # weak types would compile twice

    def draws(steps):
        nonlocal state
        while len(batches) * BATCH < WARM_UP + steps:
            state, more = batch(state)
            batches.append(more)
        return np.vstack(batches)[None, WARM_UP:]

    yield posterior, draws, lambda series: effective_sample_size(series[None])


@contextmanager
def with_nutpie(model, seed):
    import arviz
    import jax
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    posterior, chain = model(jax.numpy), []
    size, start = len(posterior.names), np.concatenate([x.ravel() for x in jittered(posterior.start, seed).values()])
    shape = np.shape(posterior.start.get("sources", ()))

    @jax.jit
    def packed(flat):  # one array crosses from JAX faster than two
        value, gradient = jax.value_and_grad(
            lambda x: -posterior.potential({"hypers": x[:size], "sources": x[size:].reshape(shape)})
        )(flat)
        return jax.numpy.append(gradient, value)

    def log_density(flat):
        both = np.asarray(packed(flat)).astype(float)
        return both[-1], both[:-1]

    def record(flat):  # the trace itself can only be read whole, through a slow conversion
        chain.append(flat[:size].copy())
        return {"hypers": chain[-1]}

    outputs = [np.dtype(float)], [(size,)], ["hypers"]
    compiled = from_pyfunc(
        len(start), lambda: log_density, lambda *_: record, *outputs, make_initial_point_fn=lambda _: start
    )
    room = min(2 * MAX_STEPS, 200_000_000 // len(start))  # nutpie reserves memory for every draw of every coordinate
    sampler = nutpie.sample(compiled, tune=WARM_UP, draws=room, chains=1, seed=seed, progress_bar=False, blocking=False)

    def draws(steps):
        while len(chain) < WARM_UP + steps:
            with suppress(TimeoutError):
                sampler.wait(timeout=0.02)
        return np.array(chain[WARM_UP:])[None]

    try:
        yield posterior, draws, partial(arviz.ess, method="mean")
    finally:
        sampler.cancel()


@contextmanager
def with_emcee(model, seed):
    import emcee

    posterior = model(np)
    size = len(posterior.names)
    # Differential evolution mixes several times faster than the default stretch move on these smooth posteriors.
    sampler = emcee.EnsembleSampler(
        WALKERS, size, lambda free: -posterior.potential({"hypers": free}), moves=emcee.moves.DEMove(), vectorize=True
    )
    sampler.random_state = np.random.RandomState(seed).get_state()
    sampler.run_mcmc(np.random.default_rng(seed).normal(0, 0.01, (WALKERS, size)), BURN_IN)

    def draws(steps):
        sampler.run_mcmc(None, BURN_IN + steps - sampler.iteration)
        return sampler.get_chain(discard=BURN_IN).swapaxes(0, 1)

    with np.errstate(divide="ignore"):
        yield posterior, draws, lambda series: len(series) / emcee.autocorr.integrated_time(series, tol=0)[0]


SAMPLERS = {"NumPyro": with_numpyro, "nutpie": with_nutpie, "emcee": with_emcee}


def normal_scores(series):
    """Bulk ESS is the ESS of these. Equal values share a rank."""
    ordered = np.sort(series)
    return ndtri((ordered.searchsorted(series) + ordered.searchsorted(series, "right")) / (2 * len(series)))


def main(sampler, model, catalogue, seed, ess):
    with SAMPLERS[sampler](partial(getattr(models, model), file=catalogue), seed) as (posterior, draws, ess_of):
        steps = BATCH
        while True:
            chain = draws(steps)
            free = chain.reshape(-1, chain.shape[-1])  # walkers end to end, as in hiermc's own ESS
            values = np.asarray(posterior.hypers(free))
            sizes = [float(ess_of(normal_scores(series))) for series in values.T]
            if min(sizes) >= ess or chain.shape[1] >= MAX_STEPS:
                break
            steps = min(int(chain.shape[1] * np.clip(ess / min(sizes), 1.1, 2)), MAX_STEPS)
    figures = zip(posterior.names, values.mean(0).tolist(), values.std(0).tolist(), sizes, strict=True)
    parameters = {name: {"mean": mean, "sd": sd, "ess": size} for name, mean, sd, size in figures}
    print(json.dumps({"steps": chain.shape[1], "parameters": parameters}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sampler", choices=SAMPLERS)
    parser.add_argument("model")
    parser.add_argument("catalogue")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ess", type=float, default=1000)
    main(**vars(parser.parse_args()))
