"""From the mission keys of a job to a Mission, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from hiermc.errors import InputError, require_type, suggest, whole_number
from hiermc.lisa.mission import MISSIONS, Mission

MAX_NODES = 1024
OWN_KEYS = {
    "arm_length": (1e6, 1e11, "in metres"),
    "position_noise": (1e-32, 1e-15, "a PSD in m²/Hz, the square of an amplitude density"),
    "acceleration_noise": (0, 1e-22, "a PSD in m²/s⁴/Hz, the square of an amplitude density"),
    "years": (0.25, 64, "in years"),
}
"""What a mission of the user's own may set, with the range outside which the unit must be wrong."""
CHANNEL_SETS = (("A", "E"), ("A", "E", "T"), ("X",))


def checked_mission(
    mission: str | Mapping[str, Any],
    years: float | None,
    channels: Sequence[str] | None,
    confusion: bool,
    nodes: int | None,
) -> Mission:
    require_type(mission, str | Mapping, "a mission's name or its values", "mission")
    own: dict[str, Any] = {"like": mission} if isinstance(mission, str) else dict(mission)
    if (name := str(own.pop("like", "lisa")).lower()) not in MISSIONS:
        raise InputError(f"there is no mission '{name}'.{suggest(name, MISSIONS)}", ("mission",))
    places = {key: ("mission", key) for key in own}
    if years is not None:
        if own.setdefault("years", years) != years:
            raise InputError(f"differs from the mission's years, {own['years']}. Give only one of them.", ("years",))
        places["years"] = ("years",)  # type: ignore[assignment]
    for key, value in own.items():
        if key not in OWN_KEYS:
            raise InputError(f"unknown key.{suggest(key, ['like', *OWN_KEYS])}", places[key])
        require_type(value, Real, "a number", *places[key])
        low, high, unit = OWN_KEYS[key]
        if not low <= value <= high:
            raise InputError(f"must be from {low:g} to {high:g}, not {value:g}: it is {unit}.", places[key])
    chosen = MISSIONS[name].channels if channels is None else tuple(sorted(str(each).upper() for each in channels))
    if chosen not in CHANNEL_SETS:
        raise InputError("must be [A, E], [A, E, T] or [X], whose noises are independent.", ("channels",))
    if nodes is not None and not 1 <= whole_number(nodes, "nodes") <= MAX_NODES:
        raise InputError(f"must be from 1 to {MAX_NODES}, not {nodes}.", ("nodes",))
    values: dict[str, Any] = {key: float(value) for key, value in own.items()}
    return replace(MISSIONS[name], **values, channels=chosen, confusion=confusion, least_nodes=int(nodes or 0))
