"""The `hiermc` program: arguments in, text or JSON out."""

import gc
import os
import sys
import time
from contextlib import suppress
from importlib import import_module

from hiermc.interpreter import THREAD_VARIABLES, collect_seldom, with_stack_room
from hiermc.loading import import_lightly

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130


def main() -> None:
    started = time.perf_counter()
    for threads in THREAD_VARIABLES:  # the ensembles already fill the cores
        os.environ.setdefault(threads, "1")
    collect_seldom()
    try:
        sys.exit(with_stack_room(_status, started))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # or the exit would search the imported modules for cycles


def _status(started: float) -> int:
    from hiermc.cli.app import app
    from hiermc.errors import InputError

    for module in ("commands", "choosing", "comparing"):  # each puts its commands on the app, in this order
        import_module(f"hiermc.cli.{module}")
    # Plugins have no business with our schemas, and the search for them reads every installed package's metadata.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")
    with suppress(ImportError):  # the name is private, so it may go
        import_lightly("pydantic.plugin._loader")
    try:
        return app(prog_name="hiermc", obj=started)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
