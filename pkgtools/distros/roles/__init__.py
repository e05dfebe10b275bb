"""What a build does with each absolute path and command that its packaging names."""

import re
from collections.abc import Sequence
from itertools import pairwise

from pkgtools.core.packaging import Certainty, Command, PathUse, Role, Variable
from pkgtools.distros.roles.commands import command_uses
from pkgtools.distros.roles.values import setting_uses
from pkgtools.distros.settings import settings

# No package puts a build's input here: these belong to the kernel, the running system or the build.
_VOLATILE = re.compile(r"/(?:dev|proc|sys|run|tmp|var|home|root|srv|mnt|build|nonexistent)(?:/|$)")


def path_uses(variables: Sequence[Variable], commands: Sequence[Command]) -> tuple[PathUse, ...]:
    """Every use once. Staging paths, patterns and messages are no uses at all."""
    uses = [use for setting in settings(variables, commands) for use in setting_uses(setting)]
    written: set[str] = set()
    for command, following in pairwise([*filter(_is_no_message, commands), None]):
        for use in command_uses(command) if command else ():
            if use.role is Role.WRITTEN:
                written.add(use.value.masked)
            elif use.value.masked in written:
                continue
            # The build stops on this probe's answer, so what it asked for was needed.
            is_guard = use.role is Role.PROBED and following and _surely_fails(following)
            uses.append(use._replace(role=Role.READ, tolerant=False) if is_guard else use)
    return tuple(dict.fromkeys(map(_unless_volatile, uses)))


def _is_no_message(command: Command) -> bool:
    return not command.words or command.words[0].masked not in ("echo", "printf", "error")


def _surely_fails(command: Command) -> bool:
    words = [word.masked for word in command.words]
    fails = words == ["false"] or (len(words) == 2 and words[0] == "exit" and words[1] != "0")
    return fails and command.certainty is Certainty.ALWAYS and not command.tolerant


def _unless_volatile(use: PathUse) -> PathUse:
    is_volatile = _VOLATILE.match(use.value.masked)
    return use._replace(role=Role.WRITTEN) if is_volatile and use.role is Role.READ else use
