"""A group whose subcommands are imported only when they are asked for."""

import importlib
from collections.abc import Mapping
from typing import Any

import click

from pkgtools.core.errors import suggestion


class LazyGroup(click.Group):
    """Each subcommand is `command` in the module `prefix` + its name.

    The summaries are given here so that --help imports none of them.
    """

    def __init__(self, *args: Any, prefix: str, summaries: Mapping[str, str], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.prefix = prefix
        self.summaries = summaries

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.summaries:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"No such command '{cmd_name}'; {suggestion(cmd_name, self.summaries)}")
        command: click.Command = importlib.import_module(self.prefix + cmd_name).command
        command.short_help = self.summaries[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self.summaries.items()))
