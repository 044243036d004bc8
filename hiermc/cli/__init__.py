"""The `hiermc` program: arguments in, text or JSON out."""

import gc
import os
import sys
import time
from contextlib import suppress
from importlib import import_module

from hiermc.loading import import_lightly, with_stack_room

BAD_INPUT, NOT_CONVERGED, INTERRUPTED = 2, 3, 130


def main() -> None:
    started = time.perf_counter()
    # The ensembles already fill the cores, and these are read only when numpy is first imported.
    for threads in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(threads, "1")
    gc.set_threshold(200_000)  # at the default, searching the imported modules for cycles adds a fifth to start-up
    try:
        sys.exit(with_stack_room(_status, started))
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    finally:
        gc.freeze()  # or the exit would search them once more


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
