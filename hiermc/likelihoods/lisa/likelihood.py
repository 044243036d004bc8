"""What a job's `likelihood: lisa` means: simulated or real data, fitted in full or by the Fisher approximation."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, ClassVar

import numpy as np

from hiermc.arrays import Array, Ranges, Values, numerical
from hiermc.catalogue import Catalogue
from hiermc.errors import InputError, Key, suggest, under
from hiermc.likelihoods.base import Likelihood, Observations
from hiermc.likelihoods.gaussian import Gaussian
from hiermc.likelihoods.lisa.detection import MinSnr
from hiermc.likelihoods.lisa.following import FollowingObservations
from hiermc.likelihoods.lisa.full import ORIENTATION, PARAMETERS, FullObservations
from hiermc.likelihoods.lisa.injection import NO_NOISE, measure, noise_seeds, unit_noise
from hiermc.likelihoods.lisa.missions import MAX_NODES, checked_mission
from hiermc.likelihoods.lisa.recorded import best_fits, recording_mission, starting_values
from hiermc.likelihoods.measured import Measured
from hiermc.lisa.binaries import Binaries, isotropic
from hiermc.lisa.extraction import extract
from hiermc.lisa.response import Detector
from hiermc.lisa.spectrum import Spectrum
from hiermc.measurement import Measurement
from hiermc.slots import Name, Number, Slot, SlotLike, slot

MAX_DRIFT = 0.1
"""The largest relative change of frequency over the mission. The phase stops at its cubic term."""
FAINT_SNR = 6
_ANGLE = "angles are in radians"


class Lisa(Likelihood):
    """White-dwarf binaries in the data of a LISA-like mission.

    `noise_scale` multiplies the amplitude of the instrument's noise. `fisher`, such as {"distance": "inverse"},
    replaces the full likelihood by a Gaussian. With `data`, from `read_tdi`, the catalogue holds starting values.
    """

    parameters = PARAMETERS
    nuisance = ORIENTATION
    plausible: ClassVar = {
        "frequency": (1e-5, 1.0, "frequencies are in Hz"),
        "chirp_mass": (1e-3, 1e3, "chirp masses are in solar masses"),
        "distance": (1e-6, 1e6, "distances are in kpc"),
        "l": (-7.0, 7.0, _ANGLE),
        "b": (-np.pi / 2, np.pi / 2, _ANGLE),
        "cos_inclination": (-1.0, 1.0, "it is a cosine"),
        "polarisation": (-7.0, 7.0, _ANGLE),
        "phase": (-7.0, 7.0, _ANGLE),
    }

    def __init__(
        self,
        mission: str | Mapping[str, Any] = "lisa",
        years: float | None = None,
        channels: Sequence[str] | None = None,
        confusion: bool = False,
        nodes: int | None = None,
        noise_scale: SlotLike = 1,
        fisher: Mapping[str, str] | None = None,
        fisher_covariance: str = "following",
        data: Spectrum | None = None,
    ) -> None:
        with under("sources"):
            self.mission = checked_mission(mission, years, channels, confusion, nodes)
            self.data = data
            if data is not None:
                in_mission = ("mission", "years") if isinstance(mission, Mapping) and "years" in mission else None
                self.mission = recording_mission(self.mission, data, in_mission if years is None else ("years",))
            with under("noise_scale"):
                self.noise_scale = slot(noise_scale)
        measured = dict.fromkeys(PARAMETERS, Measured()) | {
            "distance": Measured("inverse_distance", coordinate="inverse")
        }
        if fisher_covariance not in ("following", "fixed"):
            raise InputError("must be following or fixed.", ("sources", "fisher_covariance"))
        self.following = fisher_covariance == "following"
        self.gaussian, self.approximate = Gaussian(measured, fisher), bool(fisher)

    def slots(self) -> Iterator[tuple[Key, Slot]]:
        yield ("noise_scale",), self.noise_scale

    def describe(self) -> str:
        return repr((self.mission, self.noise_scale, self.approximate and (self.gaussian.describe(), self.following)))

    def snr_detection(self, least: float) -> MinSnr:
        return MinSnr(least, self.mission, self.noise_scale)

    def facts(self, hypers: Values) -> dict[str, Any]:
        # Defaults are left out, since JSON has no infinity.
        given = {f.name: value for f in fields(self.mission) if (value := getattr(self.mission, f.name)) != f.default}
        return {"mission": given, "noise_scale": float(self.noise_scale(hypers))}

    @numerical
    def simulate(
        self, true: Values, hypers: Values, like: Catalogue | None, rng: np.random.Generator, noisy: bool
    ) -> dict[str, Array]:
        if self.data is not None:
            raise InputError("goes with file, a table of starting values, and not with simulate.", ("data",))
        count = len(true["distance"])
        seeds = noise_seeds(count, rng) if noisy else noise_seeds(count, rng) * 0 + NO_NOISE
        true = isotropic(count, rng) | dict(true)
        level = np.full(count, self._level_range({name: (float(h), float(h)) for name, h in hypers.items()})[0])
        binaries = self._resolved(true)
        return (
            measure(Detector.tuned(self.mission, binaries.frequency), binaries, seeds, level)
            | {f"{name}_true": true[name] for name in ORIENTATION}
            | {"noise_seed": seeds, "noise_level": level}
        )

    @numerical
    def observe(self, catalogue: Catalogue, hypers: Ranges, true: Values | None = None) -> Observations:
        low, high = self._level_range(hypers)
        if self.data is not None:
            if low < high:
                cause = "data projected on the nodes do not keep the chi-square that would measure it"
                raise InputError(f"{cause}. Fix it.", ("noise_scale",))
            return self._recorded(self.data, catalogue, low)
        if self.approximate:
            if low < high:
                raise InputError("the Fisher approximation keeps no noise to measure it by. Fix it.", ("noise_scale",))
            return self._approximation(catalogue, hypers, true, low)
        detector, data, anchor = self._simulated_data(catalogue)
        free = next(iter(self.noise_scale.names)) if low < high else None
        misfit = np.square(np.abs(data - detector.signal(anchor))).mean() / 2
        if free and misfit == 0:
            raise InputError(
                "data simulated with noise: false have no noise to measure it by. Fix it.", ("noise_scale",)
            )
        level = np.full(len(data), np.clip(np.sqrt(misfit), low, high))
        seen: dict[str, Measurement] = self._approximation(catalogue, {}, None, level[0]).measurements({})
        faint = int((catalogue.numbers("observed_snr") < FAINT_SNR).sum())
        note = (
            f"{faint} of the binaries have an observed SNR below {FAINT_SNR}, which no search would find. Each is "
            f"held within {self.mission.window:.2g} Hz of its injected frequency. Add selection: {{min_snr: 7}}."
        )
        return FullObservations.around(detector, data, anchor, level, free, seen, (note,) * bool(faint))

    def _recorded(self, data: Spectrum, starts: Catalogue, level: float) -> Observations:
        with under("file"):
            values = starting_values(self, starts)
        found = extract(data, self.mission, self._resolved(values), level, starts.place)
        gaussian = self.gaussian.observe(best_fits(found, level, starts), {})
        if self.approximate:
            return replace(gaussian, notes=found.notes)
        levels, seen = np.full(len(starts), level), gaussian.measurements({})
        return FullObservations.around(found.detector, found.data, found.fit, levels, None, seen, found.notes)

    def _approximation(self, catalogue: Catalogue, hypers: Ranges, true: Values | None, level: float) -> Observations:
        """The Gaussian of the catalogue's columns. Its errors follow a noise level other than the simulated one."""
        if catalogue.find("noise_level") and (ratio := level / catalogue.numbers("noise_level")[0]) != 1:
            errors = {name: catalogue.numbers(name) * ratio for name in catalogue.names if name.endswith("_error")}
            catalogue = Catalogue(catalogue.columns | errors, catalogue.origin, catalogue.lines)
        if not (self.following and catalogue.find("amplitude_slope")):  # only simulations have errors at the truth
            return self.gaussian.observe(catalogue, hypers, true)
        true = {name: catalogue.numbers(f"{name}_true") for name in PARAMETERS}
        slope, snr = catalogue.numbers("amplitude_slope"), catalogue.numbers("snr")
        return FollowingObservations.about(self.gaussian.observe(catalogue, hypers, true), true, slope, snr)

    def _simulated_data(self, catalogue: Catalogue) -> tuple[Detector, Array, Binaries]:
        """A simulated catalogue holds all that is needed to make its data again."""
        if catalogue.find("noise_seed") is None:
            raise InputError(
                f"{catalogue.origin} is not a catalogue that `hiermc simulate` wrote, so it holds no data for the full "
                "likelihood. Give the mission's data as sources.data, inject these binaries with "
                "sources.simulate.file, or fit its errors with sources.fisher.",
                ("file",),
            )
        with under("file"):
            anchor = self._resolved({name: catalogue.numbers(f"{name}_true") for name in PARAMETERS + ORIENTATION})
            detector, level = Detector.tuned(self.mission, anchor.frequency), catalogue.numbers("noise_level")
            same = np.isclose(detector.snr(anchor) / level, catalogue.numbers("snr"), rtol=1e-4)
            catalogue.require(same, "snr", "is not this mission's SNR: the catalogue was simulated with another")
            noise = unit_noise(detector, catalogue.numbers("noise_seed"))[0]
        return detector, detector.signal(anchor) + level[:, None, None] * noise, anchor

    def _level_range(self, hypers: Ranges) -> tuple[float, float]:
        given = self.noise_scale
        if not isinstance(given, Name | Number):
            raise InputError("takes a number or one hyper-parameter, not an expression.", ("noise_scale",))
        if isinstance(given, Name) and given.name not in hypers:
            raise InputError(f"'{given.name}' has no prior.{suggest(given.name, hypers)}", ("noise_scale",))
        low, high = (given.value,) * 2 if isinstance(given, Number) else hypers[given.name]
        if low < 0 or not high > 0 or low == np.inf:
            raise InputError(f"must be positive, but it can be {low:g}.", ("noise_scale",))
        return low, high

    def _resolved(self, values: Values) -> Binaries:
        """The binaries, if the waveform and the nodes can describe them."""
        for name, (low, high, advice) in self.plausible.items():
            if (wrong := (values[name] < low) | (values[name] > high)).any():
                raise InputError(
                    f"a binary has {name} = {values[name][wrong.argmax()]:g}, but {advice}.", ("likelihood",)
                )
        binaries = Binaries.named(values)
        if np.cos(binaries.b).min() < 1e-6:
            raise InputError("a binary lies at a Galactic pole, where l has no meaning. Move it.", ("likelihood",))
        drift = binaries.chirp_rate * self.mission.duration / binaries.frequency
        if drift.max() > MAX_DRIFT:
            which = f"{binaries.frequency[drift.argmax()]:g} Hz and chirp mass {binaries.chirp_mass[drift.argmax()]:g}"
            cause = f"a binary at {which} chirps by {drift.max():.0%} during the mission"
            raise InputError(f"{cause}, and the waveform holds up to {MAX_DRIFT:.0%}.", ("likelihood",))
        highest, nodes = float(binaries.frequency.max()), len(self.mission.nodes[0])
        if (needed := self.mission.nodes_needed(highest)) > nodes:
            cure = f"Set sources.nodes to {needed} or more" if needed <= MAX_NODES else "It is beyond hiermc's reach"
            raise InputError(f"{nodes} nodes do not resolve a binary at {highest:g} Hz. {cure}.", ("nodes",))
        return binaries
