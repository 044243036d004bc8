"""Numbers with as many digits as their uncertainty earns."""

import math

MOST_DIGITS = 17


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
