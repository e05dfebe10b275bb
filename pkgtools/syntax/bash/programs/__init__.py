"""Stand-ins for the text tools that scripts call. Each gives GNU's result, or declines."""

import importlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pkgtools.core.values import HOLE, Span, Unknown, Value
from pkgtools.syntax.bash.programs.call import Call, CannotTell
from pkgtools.syntax.bash.state import Status

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

# The module and function of each, so that a script pays only for those that it uses.
_PROGRAMS = {
    **{name: ("lines", name) for name in ("cat", "cut", "head", "rev", "sort", "tail", "tr", "uniq", "wc")},
    **{name: ("words", name) for name in ("basename", "dirname", "expr", "ls", "seq", "xargs")},
    **dict.fromkeys(("awk", "gawk", "mawk"), ("awk", "awk")),
    **dict.fromkeys(("sh", "bash"), ("words", "shell")),
    **dict.fromkeys(("grep", "egrep", "fgrep"), ("grep", "grep")),
    "sed": ("sed", "sed"),
}


def _bare(name: str) -> str:
    return (
        name.removeprefix("/usr").removeprefix("/bin/") if name.startswith(("/usr/bin/", "/bin/")) else name
    )


def is_known(name: str) -> bool:
    return _bare(name) in _PROGRAMS


def run_program(shell: "Shell", name: str, arguments: Sequence[Value], span: Span) -> Status:
    unknown = Unknown(f"`{name.replace(HOLE, '...')[:60]}` would have to be run", span)
    output, status = Value((unknown,)), None
    if name in shell.programs:
        output, status = shell.programs[name](tuple(arguments)) or (output, status)
    elif is_known(name):
        module, function = _PROGRAMS[_bare(name)]
        call = Call(shell, _bare(name), arguments, span)
        try:
            result = getattr(importlib.import_module(f"{__name__}.{module}"), function)(call)
            output = call.as_value(result)
            shell.check_size(output)
            shell.write(output)
            return call.status
        except CannotTell as problem:
            unknown = problem.cause or Unknown(f"this use of `{name}` is not evaluated", span)
            output = Value((unknown,))
            shell.files.disturbed |= not shell.mode.captured and not shell.mode.condition
    if status is None:
        shell.state.input = shell.state.input and Value((unknown,))
    shell.write(output)
    return unknown if status is None else status
