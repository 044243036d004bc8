"""The `compare` command."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from hiermc.cli.app import AsJson, Folder, app
from hiermc.errors import InputError

Texts = list[str] | None


@app.command()
def compare(
    models: Annotated[
        list[str], Argument(metavar="MODEL...", help="Jobs, chains, tables of samples or their YAML, or patterns.")
    ],
    of: Annotated[str, Option(metavar="A,B", help="What to compare. Default: the populations' parameters.")] = "",
    masses: Annotated[str, Option(metavar="A,B", help="The tables' two mass columns, which give chirp_mass.")] = "",
    weight: Annotated[str | None, Option(metavar="COLUMN", help="The tables' weights.")] = None,
    error: Annotated[Texts, Option(metavar="NAME=SD", help="A measurement error, as in x=0.5 or x=10%.")] = None,
    reference_mass: Annotated[
        float | None, Option(metavar="M", help="Weight sources by the volume surveyed, (chirp_mass / M)^(5/2).")
    ] = None,
    detections: Annotated[int | None, Option(help="Compare shapes only, with exactly this many detections.")] = None,
    catalogue: Annotated[Path | None, Option(metavar="FILE", help="Rank the models by this table's sources.")] = None,
    reference: Annotated[str | None, Option(metavar="NAME", help="The truth in reports. Default: the first.")] = None,
    prior: Annotated[Texts, Option(metavar="NAME=WEIGHT", help="A model's prior weight. Default: 1.")] = None,
    z: Annotated[float, Option("--z", help="The separation at which models count as told apart.")] = 1.0,
    threshold: Annotated[float | None, Option(help="The mean ln L difference within which models are near.")] = None,
    vary: Annotated[Texts, Option(metavar="KEY=[A,B]", help="Add a grid of each job, as in truth.sd=[1,2].")] = None,
    assignments: Annotated[
        Texts, Option("--set", metavar="[NAME:]KEY=VALUE", help="Replace a key of every model, or of one.")
    ] = None,
    seed: Annotated[int, Option(help="The seed of every random number.")] = 0,
    output: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Measure how far apart population models are, and how many detections tell them apart."""
    from hiermc.comparison import analysis

    result = analysis.compare(
        models, of=_names(of), masses=_names(masses), weight=weight, errors=_pairs(error, "--error"),
        reference_mass=reference_mass, detections=detections, catalogue=catalogue, reference=reference,
        priors=_pairs(prior, "--prior"), z=z, threshold=threshold, vary=vary or (), set=assignments or (),
        seed=seed,
    )  # fmt: skip
    if output:
        result.save(output)
        print(f"Figures: {output}", file=sys.stderr)
    sys.stdout.writelines(result.json_lines() if as_json else [f"{result}\n"])


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def _pairs(texts: Texts, option: str) -> dict[str, Any]:
    pairs = {}
    for text in texts or ():
        name, _, value = text.rpartition("=")
        if not name.strip():
            raise InputError(f"expected NAME=VALUE, not '{text}'.", (), option)
        pairs[name.strip()] = value
    return pairs
