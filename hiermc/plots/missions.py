"""Which of the inferred binaries each mission would detect."""

from dataclasses import replace

import numpy as np
from matplotlib.figure import Figure

from hiermc.arrays import Values, stream
from hiermc.chain.record import Record
from hiermc.errors import InputError
from hiermc.lisa.binaries import Binaries, isotropic
from hiermc.lisa.mission import MISSIONS, Mission
from hiermc.plots.style import DATA, ENSEMBLES, panels, plain_log_ticks, shared_legend

DETECTED_SNR = 7
BINARIES, FREQUENCIES = 4000, 30


def detection(record: Record) -> Figure:
    """The share with an SNR of at least 7, when the population's binaries are put at each frequency in turn."""
    figure, [panel] = panels(record, 1, 6.4, 3.8, columns=1)
    if "mission" not in record.facts:
        raise InputError("the chain is not of a job with likelihood: lisa.")
    own = Mission(**record.facts["mission"])
    missions = {name: (mission, 1) for name, mission in MISSIONS.items()}
    job = replace(own, channels=tuple(own.channels), least_nodes=0, projected=False), record.facts["noise_scale"]
    if job not in missions.values():
        missions["this job's mission"] = job
    values = {name: drawn[:BINARIES].astype(float) for name, drawn in record.predicted.items()}
    values |= isotropic(len(values["distance"]), stream(0))
    low, high = record.predicted["frequency"].min(), record.predicted["frequency"].max()
    frequencies = np.geomspace(low / 4, high, FREQUENCIES)

    panel.axvspan(1e3 * low, 1e3 * high, color=DATA, alpha=0.12, lw=0)
    panel.text(1e3 * high, 3, "the population's frequencies  ", ha="right", size=9, color=DATA)
    for (name, (mission, level)), colour in zip(missions.items(), ENSEMBLES, strict=False):
        shares = [_detected(mission, level, values | {"frequency": np.full_like(values["l"], f)}) for f in frequencies]
        label = f"{name}: {_detected(mission, level, values):.1%} in all"
        panel.plot(1e3 * frequencies, 100 * np.array(shares), "-" if name in MISSIONS else "--", c=colour, label=label)
    panel.set(xscale="log", xlim=1e3 * frequencies[[0, -1]], ylim=(0, 103))
    panel.set(xlabel="frequency (mHz)", ylabel=f"binaries with SNR ≥ {DETECTED_SNR} (%)")
    plain_log_ticks(panel)
    shared_legend(figure, columns=3 if len(missions) == 3 else 2)
    return figure


def _detected(mission: Mission, level: float, values: Values) -> float:
    from hiermc.lisa.response import Detector  # loads numba, which other chains do without

    binaries = Binaries.named(values)
    resolving = replace(mission, least_nodes=mission.nodes_needed(binaries.frequency.max()))
    return float(np.mean(Detector.tuned(resolving, binaries.frequency).snr(binaries) >= DETECTED_SNR * level))
