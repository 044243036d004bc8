"""`hiermc.compare`: every figure of a comparison, from the models to the result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hiermc.arrays import Array, Values, stream
from hiermc.catalogue import Catalogue
from hiermc.comparison import confusion, formulas, loading, neighbourhood, ranking
from hiermc.comparison.confusion import Survey
from hiermc.comparison.divergences import LOWER_BOUND, NOT_RESOLVED, STATUSES, Divergences, divergences
from hiermc.comparison.models import DRAWS, Analytic, Model, Sampled
from hiermc.comparison.quantities import Volume, noise, positive
from hiermc.comparison.result import Comparison
from hiermc.comparison.tables import quantities
from hiermc.errors import InputError, suggest, whole_number
from hiermc.job import Overrides, Source
from hiermc.readers import read_catalogue

DETECTIONS = 100


def compare(
    models: Source | Sequence[Source] | Mapping[str, Source],
    *,
    of: str | Sequence[str] = (),
    masses: Sequence[str] | None = None,
    weight: str | None = None,
    errors: Mapping[str, float | str] | None = None,
    reference_mass: float | None = None,
    detections: int | None = None,
    catalogue: Any = None,
    reference: str | None = None,
    priors: Mapping[str, float | str] | None = None,
    z: float = 1.0,
    threshold: float | None = None,
    vary: Overrides = (),
    set: Overrides = (),
    seed: int = 0,
) -> Comparison:
    """Compare jobs, chains and tables of samples: files, patterns or mappings, in a list or by name.

    The keywords are the options of `hiermc compare`. `catalogue` is a file or a table.
    """
    z, threshold = positive(z, "--z"), None if threshold is None else positive(threshold, "--threshold")
    if detections is not None:
        detections = whole_number(positive(detections, "--detections"), "detections")
    if whole_number(seed, "seed") < 0:
        raise InputError(f"cannot be negative, as {seed} is.", ("seed",))
    volume = None if reference_mass is None else Volume(positive(reference_mass, "--reference-mass"))
    noises = {name: noise(given) for name, given in (errors or {}).items()}
    notes: list[str] = []
    is_one = isinstance(models, str | Path) or (isinstance(models, Mapping) and {"population", "samples"} & {*models})
    sources: Any = [models] if is_one else models
    table_keys = {key: value for key, value in (("masses", masses), ("weight", weight)) if value}
    entries = loading.entries(sources, table_keys, set, vary, notes)
    names = [entry.name for entry in entries]
    centre = 0 if reference is None else _index(reference, names, "--reference")
    prior = np.ones(len(names))
    for name, given in (priors or {}).items():
        prior[_index(name, names, "--prior")] = positive(given, "--prior")
    built, of = loading.build(entries, [of] if isinstance(of, str) else of, volume, noises, seed)
    points = None if catalogue is None else _observed(catalogue, of, masses)
    survey = _survey(built, detections, points, prior, notes)

    densities = [model for model in built if isinstance(model, Analytic)]
    samples = [] if len(densities) == len(built) else [m.sampled(stream(seed, 1, i)) for i, m in enumerate(built)]
    pairs = divergences(built, samples, of, stream(seed, 2))
    figures = {"names": names, "parameters": list(of), "reference": names[centre], "z": z}
    figures |= {"effective_samples": [model.size if isinstance(model, Sampled) else None for model in built]}
    result: dict[str, Any] = figures | _distances(pairs, survey, z)
    result |= _near_reference(built, of, pairs, survey, centre, threshold, stream(seed, 3))

    if samples:
        from hiermc.comparison.cells import Cells

        size = max(model.size for model in built if isinstance(model, Sampled))
        cells = Cells(samples, of, min(size, DRAWS), stream(seed, 4))
        result["confusion"], result["confusion_error"] = confusion.of_samples(cells, survey, stream(seed, 5))
    else:
        result["confusion"], result["confusion_error"] = confusion.of_densities(densities, survey, stream(seed, 5))
    if np.isnan(result["confusion"]).any():
        cause = f"models of under {confusion.FEWEST_SAMPLES} effective samples" if samples else "so many detections"
        notes.append(f"Confusion is not simulated for {cause}.")
    if points is not None:
        shapes = ranking.of_samples(cells, points) if samples else ranking.of_densities(densities, points)
        result["ranking"] = ranking.rank(names, *shapes, len(points[of[0]]), survey)
        notes += _beyond(points, samples)
    return Comparison(result | {"notes": notes})


def _index(name: str, names: list[str], option: str) -> int:
    if name not in names:
        raise InputError(f"there is no model '{name}'.{suggest(name, names)}", (), option)
    return names.index(name)


def _observed(catalogue: Any, of: Sequence[str], masses: Sequence[str] | None) -> Values:
    if isinstance(catalogue, str | Path):
        catalogue = read_catalogue(catalogue)
    table = catalogue if isinstance(catalogue, Catalogue) else Catalogue(catalogue)
    try:
        return quantities(table, of, None, {})
    except InputError:
        if not masses or all(map(table.find, of)):
            raise
        return quantities(table, of, masses, {})  # it is laid out as the models are


def _beyond(points: Values, samples: Sequence[Sampled]) -> list[str]:
    """The outer bins have no end, so they would hide a catalogue in the wrong units."""
    notes = []
    for name, x in points.items() if samples else ():
        low, high = min(s.points[name].min() for s in samples), max(s.points[name].max() for s in samples)
        if count := np.count_nonzero((x < low) | (x > high)):
            notes.append(f"{count} of the catalogue's sources lie beyond every model's {name}, {low:g} to {high:g}.")
    return notes


def _survey(
    models: Sequence[Model], detections: int | None, points: Values | None, prior: Array, notes: list[str]
) -> Survey:
    expected = [model.expected for model in models]
    if detections is None and None not in expected:
        spread = [m.size**-0.5 if isinstance(m, Sampled) and m.counted else 0 for m in models]
        return Survey(np.array(expected, float), True, prior, np.array(spread))
    if detections is None and any(expected):
        notes.append("Not every model has an expected number of detections, so only shapes are compared.")
    count = detections or (DETECTIONS if points is None else len(next(iter(points.values()))))
    return Survey(np.full(len(models), float(count)), False, prior, np.zeros(len(models)))


def _log_ratios(survey: Survey) -> Array | None:
    return np.log(survey.sizes / survey.sizes[:, None]) if survey.poisson else None


def _distances(pairs: Divergences, survey: Survey, z: float) -> dict[str, Any]:
    q, sizes = _log_ratios(survey), survey.sizes[:, None]
    mean, variance = np.where(pairs.status == NOT_RESOLVED, np.nan, formulas.moments(pairs.kl, pairs.variance, q))
    figures = {
        "kl": pairs.kl,
        "kl_error": pairs.error,
        "status": np.array(STATUSES, object)[pairs.status],
        "bins": pairs.bins,
        "log_ratio_variance": pairs.variance,
        "detections": survey.sizes,
        "rates": survey.poisson,
        "delta_mean": sizes * mean,
        "delta_variance": sizes * variance,
        "separation": formulas.separation(sizes * mean, sizes * variance),
        "detections_needed": formulas.needed(mean, variance, z),
    }
    if q is not None:
        figures["kl_rate"] = sizes * formulas.rate_divergence(q)
        figures["detections_error"] = survey.sizes * survey.noise
        resolved = np.where(abs(q) > 2 * np.hypot.outer(survey.noise, survey.noise), q, np.nan)
        figures["detections_needed_rate"] = formulas.needed(*formulas.moments(0 * q, 0 * q, resolved), z)
    return figures


def _near_reference(
    models: Sequence[Model],
    of: Sequence[str],
    pairs: Divergences,
    survey: Survey,
    centre: int,
    threshold: float | None,
    rng: np.random.Generator,
) -> dict[str, Any]:
    others, size = np.delete(np.arange(len(models)), centre), survey.sizes[centre]
    mean = size * formulas.moments(pairs.kl, pairs.variance, _log_ratios(survey))[0][centre, others]
    bounded, sparse = pairs.status[centre, others] == LOWER_BOUND, pairs.sparse[centre, others]
    grid = mean, size * pairs.error[centre, others], survey.prior[others], bounded, sparse
    threshold = threshold or neighbourhood.default_threshold(mean)
    near = [models[index] for index in (centre, *others[mean < threshold])]
    return {
        "consistent": neighbourhood.volume(*grid, threshold),
        "volume": [neighbourhood.volume(*grid, threshold * 2.0 ** (step / 2)) for step in range(-8, 17)],
        "pca": {name: neighbourhood.shapes(near, name, rng) for name in of if len(near) > 1},
    }
