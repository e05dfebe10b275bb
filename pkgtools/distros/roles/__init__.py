"""What a build does with each absolute path and command that its packaging names."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from pkgtools.core.packaging import Command, PathUse, Role, Variable
from pkgtools.distros.roles.commands import command_uses
from pkgtools.distros.roles.values import setting_uses
from pkgtools.distros.settings import settings

# No package puts a build's input here: these belong to the kernel, the running system or the build.
_VOLATILE = tuple(
    f"/{name}/"
    for name in (
        "dev",
        "proc",
        "sys",
        "run",
        "tmp",
        "var",
        "home",
        "root",
        "srv",
        "mnt",
        "build",
        "nonexistent",
    )
)


def path_uses(variables: Sequence[Variable], commands: Sequence[Command]) -> tuple[PathUse, ...]:
    """Every use once. Staging paths, patterns and messages are no uses at all."""
    uses = [use for setting in settings(variables, commands) for use in setting_uses(setting)]
    uses += [use for command in commands for use in command_uses(command)]
    return tuple(dict.fromkeys(_without_own_files(uses)))


def _without_own_files(uses: list[PathUse]) -> Iterable[PathUse]:
    for use in uses:
        volatile = f"{use.value.masked}/".startswith(_VOLATILE)
        yield replace(use, role=Role.WRITTEN) if volatile and use.role is Role.READ else use
