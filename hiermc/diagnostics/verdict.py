"""Why a chain has not converged, and what to do about it, in the user's terms."""

from collections.abc import Sequence

import numpy as np

from hiermc.arrays import Array
from hiermc.diagnostics.convergence import MAX_RHAT, MIN_STEPS, Mixing

DISAGREEING_RHAT = 1.1
MOST_LISTED = 8
CONTINUE = "Continue with --resume, and raise sampler.max_seconds if time ran out."


def mixing_problems(names: Sequence[str], draws: Array, mixing: Mixing, target_ess: float) -> list[str]:
    """Sentences on what falls short. There are none exactly when every name has reached the target."""
    steps = draws.shape[2]
    if steps == 0:
        return [f"The run is still in warm-up, or stopped there, so it has no draws. {CONTINUE}"]
    if steps < MIN_STEPS:
        return [f"The chain is too short to judge: it has {steps} of at least {MIN_STEPS} steps. {CONTINUE}"]
    if mixing.reached(target_ess).all():
        return []

    invalid = ~np.isfinite(draws).all((0, 1, 2))
    still = mixing.frozen.all((0, 1)) & ~invalid
    measured = ~(invalid | still)
    ess = np.minimum(mixing.bulk, mixing.tail)
    frozen_walkers = np.argwhere(mixing.frozen[..., measured].any(-1))

    def named(chosen: Array | np.bool_, figures: Array | None = None, form: str = "") -> str:
        return ", ".join(
            f"'{names[index]}'" + ("" if figures is None else f" ({figures[index]:{form}})")
            for index in np.flatnonzero(chosen).tolist()
        )

    problems = []
    if invalid.any():
        problems.append(f"Some draws of {named(invalid)} are not finite.")
    if still.any():
        problems.append(f"No walker ever moved in {named(still)}. Check the priors, or fix such a name to a number.")
    if len(frozen_walkers):
        listed = [f"walker {walker} of ensemble {ensemble}" for ensemble, walker in frozen_walkers[:MOST_LISTED]]
        others = f" and {len(frozen_walkers) - len(listed)} more" if len(frozen_walkers) > len(listed) else ""
        problems.append(f"Frozen in {named(measured & mixing.frozen.any((0, 1)))}: {', '.join(listed)}{others}.")
    if (short := measured & (ess < target_ess)).any():
        problems.append(f"The bulk or tail ESS is below {target_ess:g} for {named(short, np.floor(ess), '.0f')}.")
    if (unmixed := measured & (mixing.rhat > MAX_RHAT)).any():
        problems.append(f"R-hat is above {MAX_RHAT} for {named(unmixed, np.ceil(1000 * mixing.rhat) / 1000, '.3f')}.")
    if (split := measured & (mixing.rhat > DISAGREEING_RHAT)).any():
        problems.append(
            f"The ensembles disagree on {named(split)}, or still drift. There may be several modes: look at the trace "
            "plot, and if so narrow the priors or order the mixture's components."
        )
    more = max(int(np.ceil(steps * (mixing.growth(target_ess) - 1))), 1)
    return [*problems, f"About {float(f'{more:.2g}'):,.0f} more steps are needed, after {steps:,} so far. {CONTINUE}"]
