"""Data that hiermc did not make: the mission that they fix, their table of starts, and their Fisher measurement."""

from dataclasses import replace

import numpy as np

from hiermc.arrays import Array
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, require_type
from hiermc.likelihoods.base import Likelihood
from hiermc.likelihoods.lisa.injection import fisher_columns
from hiermc.likelihoods.lisa.missions import OWN_KEYS
from hiermc.lisa import fisher
from hiermc.lisa.binaries import YEAR, Binaries
from hiermc.lisa.extraction import Extracted
from hiermc.lisa.mission import Mission
from hiermc.lisa.spectrum import Spectrum

STARTS = ("frequency", "chirp_mass", "l", "b")
SAME_YEARS = 1e-3
"""The relative difference within which `years` is taken for the data's duration, rounded."""
_RUN = 1024


def recording_mission(mission: Mission, data: Spectrum, years_key: tuple[str, ...] | None) -> Mission:
    """The mission with the data's duration. `years_key` is where the job gives a duration too, if it does."""
    require_type(data, Spectrum, "what hiermc.read_tdi(file) returns", "data")
    years, (least, most, _) = data.duration / YEAR, OWN_KEYS["years"]
    lasts = f"the bins of {data.origin} are those of {years:.6g} years"
    if not least * (1 - SAME_YEARS) <= years <= most:
        raise InputError(f"{lasts}, and a mission lasts from {least:g} to {most:g}. Frequencies are in Hz.", ("data",))
    if years_key and abs(mission.years / years - 1) > SAME_YEARS:
        raise InputError(f"is {mission.years:g}, but {lasts}. Remove it.", years_key)
    if missing := [name for name in mission.channels if name not in data.channels]:
        cause = f"{data.origin} has no channel {missing[0]}, only {', '.join(data.channels)}"
        raise InputError(f"{cause}. Choose among them with sources.channels.", ("data",))
    return replace(mission, years=years, projected=True)


def starting_values(likelihood: Likelihood, table: Catalogue) -> dict[str, Array]:
    """The distance and orientation only hold places: the climb solves for them."""
    values = dict.fromkeys((*likelihood.parameters, *likelihood.nuisance), np.full(len(table), 0.5))
    for name in STARTS:
        low, high, advice = likelihood.plausible[name]
        values[name] = table.numbers(name)
        table.require((low <= values[name]) & (values[name] <= high), name, f"is out of range: {advice}")
    return values


def best_fits(found: Extracted, level: float, table: Catalogue) -> Catalogue:
    """The peak and covariance of each likelihood. One more step frees the peak from the climb's hold on the mass."""
    runs = [slice(start, start + _RUN) for start in range(0, len(table), _RUN)]
    parts = [fisher.linearised(found.detector.take(run), found.data[run], found.fit.take(run)) for run in runs]
    information, score = (np.concatenate(pieces) / level**2 for pieces in zip(*parts, strict=True))
    covariance = fisher.covariance(information)
    peak = Binaries(*(np.array(found.fit) + np.einsum("npq,nq->pn", covariance, score)))
    return Catalogue(fisher_columns(peak, covariance), table.origin, table.lines)
