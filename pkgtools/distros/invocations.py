"""The programs that a command really starts, behind env, ccache, xargs and their kin."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pkgtools.core.packaging import Command
from pkgtools.core.values import Value
from pkgtools.distros.toolchains import base_name

ASSIGNMENT = re.compile(r"([A-Za-z_][\w.-]*)[+:?]?=")


class _Wrapper(NamedTuple):
    options_with_value: tuple[str, ...] = ()
    operands: int = 0  # words between its options and the command


_WRAPPERS = {
    **dict.fromkeys(
        ("ccache", "sccache", "distcc", "nohup", "exec", "command", "eatmydata", "chronic", "linux32"),
        _Wrapper(),
    ),
    "dbus-run-session": _Wrapper(("--config-file",)),
    "env": _Wrapper(("-u", "--unset", "-C", "--chdir")),
    "fakeroot": _Wrapper(("-i", "-s", "-l")),
    "faketime": _Wrapper(operands=1),
    "ionice": _Wrapper(("-c", "-n")),
    "nice": _Wrapper(("-n",)),
    "stdbuf": _Wrapper(("-i", "-o", "-e")),
    "taskset": _Wrapper(operands=1),
    "time": _Wrapper(("-f", "-o")),
    "timeout": _Wrapper(("-k", "-s", "--signal", "--kill-after"), operands=1),
    "xargs": _Wrapper(("-I", "-n", "-P", "-L", "-d", "-a", "-s", "-E", "--max-args", "--max-procs")),
    "xvfb-run": _Wrapper(("-s", "-n", "-e", "-f", "-w", "-p", "--server-args")),
}


class Invocation(NamedTuple):
    """One program and its own arguments."""

    head: Value
    arguments: tuple[Value, ...]
    command: Command

    @property
    def program(self) -> str:
        return base_name(self.head.masked)


def invocations(command: Command) -> Iterator[Invocation]:
    """Each wrapper in turn, and then the program behind them."""
    words = command.words
    while words:
        own = _own_words(words)
        yield Invocation(words[0], words[1:own], command)
        words = words[own:]


def split_words(value: Value, separators: str = r"\s") -> list[Value]:
    return [value.slice(*match.span()) for match in re.finditer(f"[^{separators}]+", value.masked)]


def _own_words(words: Sequence[Value]) -> int:
    program = base_name(words[0].masked)
    if program == "find":
        return next(
            (i + 1 for i, word in enumerate(words) if word.masked in ("-exec", "-execdir")), len(words)
        )
    wrapper = _WRAPPERS.get(program)
    if wrapper is None or (program == "command" and any(w.masked in ("-v", "-V") for w in words[1:3])):
        return len(words)
    if program.endswith("ccache") and words[1:] and words[1].masked.startswith("-"):
        return len(words)
    index = 1
    while index < len(words):
        text = words[index].masked
        if not (text.startswith("-") or ASSIGNMENT.match(text)):
            break
        index += 2 if text in wrapper.options_with_value else 1
    return index + wrapper.operands
