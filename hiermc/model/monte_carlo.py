"""The large Monte Carlo sums of a posterior: over trial sources or injections, and over posterior samples.

They are too dear for every update. So updates use a *screen*, a thinned copy of the trials, and an *audit* with the
whole sums then accepts or undoes a step's updates. That is delayed acceptance, and the target is the whole sums'.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hiermc.arrays import Array, Values, numerical, stream
from hiermc.likelihoods.base import Detection, Observations
from hiermc.likelihoods.samples import SampleObservations
from hiermc.model.fraction import DetectedFraction
from hiermc.model.injections import FoundInjections
from hiermc.model.priors import Priors
from hiermc.model.sample_sums import SampleSums
from hiermc.model.trials import draw_trials
from hiermc.populations import Distribution

FOCUSED_PER_BROAD = 4
"""Some trials come from populations all over the priors, so that no region is blind."""
LEAST_SCREEN, THINNING = 4000, 16
REACHES = (1, -2, 4)


@dataclass(frozen=True)
class Focus:
    """Posterior draws near which the sums should be quick and precise, and the number of trials to draw there."""

    scores: Array
    size: int
    seed: int

    @property
    def key(self) -> tuple[bytes, int, int]:
        return self.scores.tobytes(), self.size, self.seed


class Audit(NamedTuple):
    """Each is by walker."""

    correction: Array
    """What the whole sums add to the screened ln posterior."""
    sample_variance: Array
    injection_variance: Array
    log_fraction: Array

    @property
    def variance(self) -> Array:
        return self.sample_variance + self.injection_variance


class MonteCarlo:
    @numerical
    def __init__(
        self,
        population: Distribution,
        priors: Priors,
        observations: Observations,
        columns: Values,
        detection: Detection | None,
        focus: Focus,
    ) -> None:
        self.focus, self.observations, rng = focus, observations, stream(focus.seed)
        self.samples: SampleSums | None = None
        self.fraction: DetectedFraction | None = None
        self.screen: DetectedFraction | None = None
        broad = priors.draw_scores(len(focus.scores) // FOCUSED_PER_BROAD or 32, rng)
        scores = focus.scores if len(focus.scores) else broad
        hypers, few = (priors.values(some[:, None, None])[0] for some in (scores, scores[:4]))
        if isinstance(observations, SampleObservations) and len(focus.scores):
            self.samples = SampleSums.of(population, observations, columns, few)
            self.observations = observations.favouring(self.samples.importance(hypers))
        if detection is None:
            return
        if isinstance(detection, FoundInjections):
            trials, generated = detection.trials.runs(), detection.generated
        else:
            mixed = np.concatenate([focus.scores, broad])
            trials, generated = draw_trials(population, priors, detection, mixed, focus.size, rng), None
        self.screen = self.fraction = DetectedFraction.of(population, trials, detection.counts, generated, few)
        size = max(LEAST_SCREEN, len(self.fraction) // THINNING if len(focus.scores) else 60 * len(observations))
        follows = callable(trials[0].chances)  # such trials cannot be thinned: their screen is a smaller draw
        if follows:
            size = max(size, len(self.fraction) // 5)
        if len(self.fraction) > 3 * size:
            if follows:
                thinned = draw_trials(population, priors, detection, mixed, size, rng)
            else:
                thinned = self.fraction.thinned(hypers, size, rng)
            self.screen = DetectedFraction.of(population, thinned, detection.counts, generated, few)
            if len(focus.scores):
                around = priors.values(_surroundings(scores)[:, None, None])[0]
                # No audit could bring back a point that the screen had ruled out for its own lack of trials.
                self.screen = replace(self.screen, guarded=False).calibrated(around, self.fraction.log_total(around)[0])

    @property
    def audit_size(self) -> int:
        """The points that an audit weighs for each walker."""
        return len(self.samples or ()) + len(self.fraction or ())

    def log_screened(self, hypers: Values) -> Array | float:
        """Nearly Σ_i ln fraction_i."""
        return self.screen.log_total(hypers)[0] if self.screen else 0.0

    def audit(self, scores: Array, hypers: Values) -> Audit:
        nothing = np.zeros(len(scores))
        log_total, variance = self.fraction.log_total(hypers) if self.fraction else (nothing, nothing)
        correction = nothing if self.screen is self.fraction else self.log_screened(hypers) - log_total
        of_samples = self.samples.log_total(hypers)[1] if self.samples else nothing
        return Audit(np.fmax(correction, -np.inf), of_samples, variance, log_total / len(self.observations))


def _surroundings(scores: Array) -> Array:
    """These posterior draws, and copies that reach ever further into the tails."""
    centre = scores.mean(0)
    return np.concatenate([centre + reach * (scores - centre) for reach in REACHES])
