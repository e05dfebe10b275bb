"""Progress of downloads and indexing, on standard error."""

import sys

import click

from pkgtools.cli import output
from pkgtools.core.sizes import MIB, format_size
from pkgtools.report.findings import printable


class ProgressLine:
    """A terminal gets one line that is redrawn; a log gets a line for each large step."""

    def __init__(self) -> None:
        self._shown = ""

    def __call__(self, label: str, done: int, total: int | None) -> None:
        if total is not None and total < MIB:
            return
        if not sys.stderr.isatty():
            line = printable(f"{label} ({format_size(total)})" if total else label)
            if label != self._shown:
                output.note(line)
            self._shown = label
            return
        amount = f"{done * 100 // total}% of {format_size(total)}" if total else format_size(done)
        line = "" if done == total else printable(f"{label}: {amount}")
        if line != self._shown:
            click.echo(f"\r\x1b[K{line}", err=True, nl=False)
        self._shown = line
