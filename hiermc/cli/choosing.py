"""The commands that choose between models and look ahead."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hiermc.cli import NOT_CONVERGED
from hiermc.cli.app import AsJson, Assignments, Folder, Quiet, Seed, Workers, app, destination, show


@app.command()
def select(
    models: Annotated[list[Path], Argument(metavar="JOB...", help="Jobs or finished chains, on the same data.")],
    method: Annotated[str, Option(help="evidence, or jump for reversible-jump MCMC.")] = "evidence",
    error: Annotated[
        float | None, Option(help="The aim. Default: 0.03 in ln Z; for jump, 0.01 in probability.")
    ] = None,
    output: Folder = None,
    chains: Annotated[
        Path | None, destination("Sample each job into this folder, or use the chain that is there.", "FOLDER")
    ] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Which model do the data prefer? Gives evidences, Bayes factors and probabilities."""
    from hiermc.evidence import choice

    options: dict[str, Any] = {"method": method, "error": error, "chains": chains, "seed": seed, "workers": workers}
    chosen = choice.select(models, set=assignments or (), progress=not quiet, **options)
    _present(chosen, output, as_json)
    if not chosen.converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command()
def forecast(
    job: Annotated[Path, Argument(metavar="JOB", help="A job with simulated sources.")],
    vary: Annotated[list[str] | None, Option(metavar="KEY=[A, B]", help="Cases to show side by side.")] = None,
    output: Folder = None,
    seed: Annotated[int, Option(min=0, help="Changes the forecast's random numbers.")] = 0,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """The errors to expect on the hyper-parameters, with no sampling."""
    from hiermc.forecasts.forecast import forecast

    _present(forecast(job, set=assignments or (), vary=vary or (), seed=seed), output, as_json)


def _present(result: Any, output: Path | None, as_json: bool) -> None:
    show(result.summary() if as_json else repr(result))
    if output:
        result.save(output)
