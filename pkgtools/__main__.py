"""The start and the end of the `pkgtools` process."""

import atexit
import contextlib
import gc
import os
import sys


def main() -> None:
    # Imports and the readers make many small objects and few cycles; the default would collect all the time.
    gc.set_threshold(500_000)
    status: list[object] = []
    atexit.register(_leave_at_once, status)  # the first to register runs last

    from pkgtools.cli.main import cli

    try:
        cli(prog_name="pkgtools")
    except SystemExit as end:
        status.append(end.code)
        raise


def _leave_at_once(status: list[object]) -> None:
    """Taking the interpreter apart would be a tenth of a quick command."""
    if status and isinstance(status[0], int):
        with contextlib.suppress(OSError, ValueError):  # the interpreter then reports the lost output
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status[0])


if __name__ == "__main__":
    main()
