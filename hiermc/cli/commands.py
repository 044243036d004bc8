"""The commands. Each imports what it needs when it is called, since start-up is most of a small job's time."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hiermc import __version__
from hiermc.cli import NOT_CONVERGED
from hiermc.cli.app import (
    AsJson,
    Assignments,
    ChainFile,
    JobFile,
    Overwrite,
    Quiet,
    Seed,
    Workers,
    app,
    destination,
    show,
)


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"hiermc {__version__}")
        raise typer.Exit


@app.callback()
def hiermc(
    version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version and exit.")] = False,
) -> None:
    """Fast, exact hierarchical Bayesian inference for astronomical populations."""


@app.command()
def init(
    file: Annotated[Path, Argument(metavar="FILE", help="A catalogue.")],
    output: Annotated[Path | None, destination("The job file to write. Default: standard output.", "JOB")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a commented starter job from a catalogue's columns."""
    from hiermc.job import starter

    text = starter.init(file, output, overwrite)
    show(f"Wrote {output}" if output else text.rstrip())


@app.command()
def check(
    job: JobFile,
    output: Annotated[Path | None, destination("Plot the prior predictive over the data here.", "PNG")] = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Validate a job without sampling, say what it means, and compare its priors with the data."""
    from hiermc import checking

    checked = checking.check(job, set=assignments or (), output=output)
    plotted = f"Plot: {output}" if output else "--output FILE.png plots the prior predictive over the data."
    show(checked.summary() if as_json else f"{checked}\n{plotted}")


@app.command()
def run(
    context: typer.Context,
    job: JobFile,
    output: Annotated[Path | None, destination("The chain file. Default: the job's, or chains/<job>.h5.")] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    resume: Annotated[bool, Option("--resume", help="Continue the chain file, if there is one.")] = False,
    overwrite: Overwrite = False,
    workers: Workers = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Sample until converged, write the chain and print the summary."""
    from hiermc.job import load_job

    loaded = load_job(job, assignments or (), seed, output)

    from hiermc.runner.loop import run_job  # after loading, so that a slip in the job is reported without this wait

    result = run_job(
        loaded, resume=resume, overwrite=overwrite, workers=workers, progress=not quiet, started=context.obj
    )
    if result.path and not quiet:
        typer.echo(f"Chain: {result.path}", err=True)
    _report(result.summary(), as_json)


@app.command()
def study(
    job: JobFile,
    output: Annotated[Path | None, destination("The study's folder. Default: chains/<job>.", "FOLDER")] = None,
    seed: Seed = None,
    assignments: Assignments = None,
    resume: Annotated[bool, Option("--resume", help="Do only the runs that the folder lacks.")] = False,
    overwrite: Overwrite = False,
    workers: Workers = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this dask scheduler's workers.")] = None,
    quiet: Quiet = False,
    as_json: AsJson = False,
) -> None:
    """Simulate and fit many catalogues, and measure bias, coverage and calibration."""
    from hiermc.job import read_document
    from hiermc.studies import loop

    document = read_document(job).overridden(assignments or ())
    options: dict[str, Any] = {"resume": resume, "overwrite": overwrite, "workers": workers, "scheduler": scheduler}
    result = loop.study(document, output=output, seed=seed, progress=not quiet, **options)
    if not quiet:
        typer.echo(f"Study: {result.path}", err=True)
    _report(result.summary(), as_json)


@app.command()
def summary(
    chain: ChainFile,
    sources: Annotated[Path | None, destination("Also write each source's posterior to this CSV file.")] = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Print the results in a chain file or a study's folder, even while it is being written."""
    from hiermc.chain import read_summary
    from hiermc.studies import result

    if sources:
        from hiermc.catalogue import Catalogue
        from hiermc.chain import load
        from hiermc.readers import write_catalogue

        write_catalogue(Catalogue(load(chain).sources()), sources, overwrite)
    _report(result.load(chain).summary() if chain.is_dir() else read_summary(chain), as_json)


@app.command()
def plot(
    chain: ChainFile,
    output: Annotated[
        Path | None, destination("Default: <chain>_plots beside the chain, or the study's folder.", "FOLDER")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw the corner, trace, population, shrinkage and predictive plots and a model's own, or a study's figures."""
    from hiermc.studies.result import load

    default = chain if chain.is_dir() else chain.parent / f"{chain.stem}_plots"
    files = [str(file) for file in load(chain).plot(output or default)]
    show({"files": files} if as_json else "\n".join(files))


@app.command()
def export(
    chain: Annotated[Path, Argument(metavar="CHAIN", help="A chain file that `hiermc run` wrote.")],
    popsummary: Annotated[Path, destination("The popsummary file to write.")],
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write a chain's draws, population and merger rate in the popsummary format."""
    from hiermc.chain import load

    result = load(chain)
    result.to_popsummary(popsummary, overwrite)
    show({"file": str(popsummary), "converged": result.converged} if as_json else f"Wrote {popsummary}")
    if not result.converged:
        typer.echo("The chain has not converged. Do not use these results.", err=True)
        raise typer.Exit(NOT_CONVERGED)


@app.command()
def simulate(
    job: JobFile,
    output: Annotated[Path, destination("The CSV file to write.")],
    seed: Annotated[int | None, Option(help="Replace sources.simulate.seed.")] = None,
    assignments: Assignments = None,
    overwrite: Overwrite = False,
    as_json: AsJson = False,
) -> None:
    """Write the catalogue that a job simulates, with its true values."""
    from hiermc.job import simulate_job
    from hiermc.readers import write_catalogue

    catalogue = simulate_job(job, assignments or (), seed, output)
    write_catalogue(catalogue, output, overwrite)
    written = {"file": str(output), "sources": len(catalogue), "columns": catalogue.names}
    show(written if as_json else f"Wrote {len(catalogue)} sources to {output}")


@app.command()
def models(as_json: AsJson = False) -> None:
    """List the distributions and their slots."""
    from hiermc.populations import MODELS

    listing = {name: {"slots": model.signature(), "description": model.description()} for name, model in MODELS.items()}
    lines = [f"{name}: {entry['slots']}\n    {entry['description']}" for name, entry in listing.items()]
    show({"models": listing} if as_json else "\n".join(lines))


@app.command()
def schema() -> None:
    """Print the JSON Schema of job files, for editors."""
    from hiermc.job.editors import job_schema

    show(job_schema())


def _report(summary: dict[str, Any], as_json: bool) -> None:
    if as_json:
        show(summary)
    else:
        from rich.console import Console

        from hiermc.chain.report import render
        from hiermc.studies.report import render as render_study

        Console(highlight=False).print((render_study if "cells" in summary else render)(summary))
    if not summary["converged"]:
        raise typer.Exit(NOT_CONVERGED)
