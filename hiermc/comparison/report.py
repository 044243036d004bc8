"""A comparison as text: each model against the reference, which is taken as the truth."""

import math
from collections.abc import Mapping
from typing import Any

from rich.console import Group, RenderableType
from rich.text import Text

from hiermc.chain.digits import rounded
from hiermc.chain.report import tables
from hiermc.comparison.neighbourhood import nearest

MOST_ROWS = 30


def render(found: Mapping[str, Any]) -> RenderableType:
    names = found["names"]
    truth, order = nearest(found)
    size = f"{found['detections'][truth]:.4g}"
    survey = f"{size} expected detections" if found["rates"] else f"{size} detections, shapes only"
    parts: list[RenderableType] = [Text(f"Truth: {names[truth]}, over {', '.join(found['parameters'])}; {survey}.\n")]
    parts += tables({names[j]: _row(found, truth, j) for j in [truth, *order][:MOST_ROWS]}, "model")
    lines = [
        "D is the KL divergence of the shape, ΔlnL is ln L(truth) - ln L(model), and Z is its mean over its sd.",
        f"`needed` detections give Z = {found['z']:g}. `picked` is how often the model has the highest posterior.",
        *([f"These are the nearest {MOST_ROWS} of {len(names)} models."] if len(names) > MOST_ROWS else []),
        _volume(found["consistent"]),
        *(_modes(name, pca) for name, pca in found["pca"].items()),
    ]
    parts += map(Text, lines)
    if "ranking" in found:
        parts += [Text("\nThe catalogue ranks the models:\n")]
        parts += tables({each["name"]: _rank(each) for each in found["ranking"][:MOST_ROWS]}, "model")
    return Group(*parts, *(Text(f"Note: {note}") for note in found["notes"]))


def _number(value: float, form: str = ".3g") -> str:
    return "-" if math.isnan(value) else format(value, form)


def _row(found: Mapping[str, Any], i: int, j: int) -> dict[str, str]:
    status, kl, error = (found[key][i, j] for key in ("status", "kl", "kl_error"))
    above, below = ("≳ ", "≲ ") if status == "lower bound" else ("", "")
    value = f"{rounded(kl, max(error, 1e-3 * kl))} ± {error:.1g}" if error > 0 else f"{kl:.4g}"
    shape = {"resolved": value, "lower bound": f"> {value}"}.get(status, status)
    mean, sd = found["delta_mean"][i, j], math.sqrt(found["delta_variance"][i, j])
    row = {"D": shape} | ({"rate term": _number(found["kl_rate"][i, j])} if found["rates"] else {})
    row["ΔlnL"] = f"{above}{mean:.3g} ± {sd:.2g}" if math.isfinite(mean) else _number(mean)
    row["Z"] = above + _number(found["separation"][i, j])
    row["needed"] = below + _number(found["detections_needed"][i, j])
    row = dict.fromkeys(row, "") if i == j else row
    return row | {"picked": _number(found["confusion"][i, j], ".2f")}


def _volume(near: Mapping[str, Any]) -> str:
    bound = "at most " * near["upper_bound"]
    share = "" if math.isnan(near["fraction"]) else f", or {bound}{near['fraction']:.1%} of the prior"
    resolved = near["status"] == "resolved"
    dimension = f"{near['dimension']:.2f} ± {near['dimension_error']:.2f}" if resolved else near["status"]
    within = f"Other models with mean ΔlnL < {near['threshold']:.3g}: {near['models']}{share}."
    return f"{within} Effective dimension: {dimension}."


def _modes(name: str, pca: Mapping[str, Any]) -> str:
    shares = ", ".join(f"{share:.1%}" for share in pca["shares"][: pca["resolved_modes"]])
    return f"Shares of their principal modes in {name}: {shares or 'not resolved'}."


def _rank(each: Mapping[str, Any]) -> dict[str, str]:
    error = f" ± {each['error']:.1f}" if each["error"] else ""
    row = {"ln L": f"{each['ln_likelihood']:.2f}{error}", "probability": _number(each["probability"], ".3f")}
    return row | {"verdict": each["verdict"]}
