"""Numbers with as many digits as their uncertainty earns."""

import math
from collections.abc import Mapping
from typing import Any

MOST_DIGITS = 17
UNKNOWN = "-"


def figure_text(figures: Mapping[str, Any], key: str) -> str:
    """One figure from a hyper-parameter's summary."""
    if figures[key] is None:
        return UNKNOWN
    # With heavy tails the sd can be far wider than the bulk, whose digits it would then hide.
    return rounded(figures[key], min(figures["sd"] or math.inf, (figures["q95"] or 0) - (figures["q05"] or 0)))


def rounded(value: float, spread: float) -> str:
    """`value` down to the second significant digit of `spread`: 220.00130 for a spread of 0.0001."""
    if not 0 < spread < math.inf:
        return f"{value:.8g}"
    place = int(f"{spread:.1e}".partition("e")[2]) - 1
    value = round(value, -place) + 0.0  # Adding zero removes the sign of -0.0.
    exponent = math.floor(math.log10(abs(value) or spread))
    if -6 < exponent < 7:
        return f"{value:.{min(max(-place, 0), MOST_DIGITS)}f}"
    return f"{value:.{min(max(exponent - place, 0), MOST_DIGITS - 1)}e}" if value else "0"
