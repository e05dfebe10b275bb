"""The `pkgtools` command. Each subcommand is imported only when it is asked for."""

import importlib
import sys

import click

from pkgtools import __version__
from pkgtools.cli import output
from pkgtools.core.errors import PkgtoolsError, suggestion

# Each is `command` in the module of that name. The summaries stand here so that --help imports none.
COMMANDS = {
    "init": "Write a first pkgtools.toml for a source tree.",
    "render": "Write debian/, a PKGBUILD or build.sh from a recipe.",
    "matrix": "Show what can be built where, or explain one target.",
    "validate": "Check that packaging will build in its chroot.",
    "retarget": "Move packaging to another ROCm, LLVM or CUDA.",
    "sru": "Prepare and check Ubuntu stable release updates.",
    "aur": "Maintain AUR packages: .SRCINFO, lint, bump, order.",
    "jobs": "Work out how many compile jobs fit in memory.",
    "run": "Run a build and keep it inside its memory.",
    "diagnose": "Name the cause of a failed build from its log.",
    "audit": "Find CPU instructions and GPU targets that users lack.",
    "completion": "Print the completion script for bash, zsh or fish.",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing or cmd_name.startswith("-"):
                return None
            ctx.fail(f"No such command '{cmd_name}'; {suggestion(cmd_name, COMMANDS)}")
        command: click.Command = importlib.import_module(f"pkgtools.cli.{cmd_name}").command
        command.short_help = COMMANDS[cmd_name]
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except PkgtoolsError as problem:
            output.error(problem)
        except BrokenPipeError:
            raise
        except OSError as problem:
            message = f"{problem.filename}: {problem.strerror}" if problem.filename else str(problem)
            output.error(PkgtoolsError(message, hint="check the path, its permissions and the free space"))
        except KeyboardInterrupt:
            sys.exit(130)
        sys.exit(2)


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="pkgtools")
def cli() -> None:
    """Package GPU software, and learn before the build whether it can work.

    \b
    Examples:
      pkgtools render --distro ubuntu --rocm 7.2    write debian/ for PyTorch
      pkgtools render --distro arch --cuda 12.9     write its PKGBUILD
      pkgtools validate --suite sid --rocm 7.2      will this package survive the move?
      pkgtools run -- makepkg                       build without running out of memory
      pkgtools diagnose build.log                   why did it fail?

    Exit status: 0 fine; 1 errors found, or drift; 2 could not run.
    """


def main() -> None:
    cli(prog_name="pkgtools")
