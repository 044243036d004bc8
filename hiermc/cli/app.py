"""The program, and the options and output that its commands share."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hiermc.files import user_path

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    epilog="Exit status: 0 done, 2 bad input, 3 not converged.",
)


def destination(help: str, metavar: str = "FILE") -> Any:
    """An option that names what to write. No shell expands the ~ in --output=~/a.h5."""
    return Option(help=help, metavar=metavar, callback=lambda path: path and user_path(path))


JobFile = Annotated[Path, Argument(metavar="JOB", help="A job file, in YAML.")]
ChainFile = Annotated[
    Path, Argument(metavar="CHAIN", help="A chain file that `hiermc run` wrote, or a study's folder.")
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Replace a key of the job, as in sampler.ess=200; null removes it."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON, and nothing else, on standard output.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the output if it exists.")]
Seed = Annotated[int | None, Option(help="Replace sampler.seed.")]
Workers = Annotated[int | None, Option(min=1, help="The number of processes. It never changes the draws.")]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]
Folder = Annotated[Path | None, destination("Also write the JSON and the figures here.", "FOLDER")]


def show(output: dict[str, Any] | str) -> None:
    typer.echo(output if isinstance(output, str) else json.dumps(output, indent=2))
