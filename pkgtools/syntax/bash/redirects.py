"""Redirections: which files a command reads and writes, and where its streams lead."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from pkgtools.core.values import Value
from pkgtools.syntax.bash.flow import Run
from pkgtools.syntax.bash.nodes import Redirect
from pkgtools.syntax.bash.state import Status

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

_DEVICES = {"/dev/stdout": "1", "/dev/fd/1": "1", "/dev/stderr": "2", "/dev/fd/2": "2"}


class Streams(NamedTuple):
    reads: Sequence[Value] = ()
    writes: Sequence[Value] = ()
    input: Value | None = None
    to_output: frozenset[str] = frozenset("1")  # the descriptors that lead to the outer standard output


PLAIN = Streams()


def resolve_redirects(shell: "Shell", redirects: Sequence[Redirect]) -> Streams:
    if not redirects:
        return PLAIN
    reads, writes, stdin, to_output = [], [], None, {"1"}
    for redirect in redirects:
        operator, target = redirect.operator, shell.expander.value(redirect.target)
        name = target.masked
        if operator[0] == "<":
            if operator in ("<", "<>"):
                reads.append(target)
            if redirect.descriptor in ("", "0"):
                stdin = _input(shell, operator, target)
            continue
        copied = name if operator == ">&" and (name.isdigit() or name == "-") else _DEVICES.get(name)
        both = operator[0] == "&" or (operator == ">&" and copied is None)
        descriptors = {"1", "2"} if both else {redirect.descriptor or "1"}
        to_output = to_output | descriptors if copied in to_output else to_output - descriptors
        if copied is None:
            writes.append(target)
            shell.files.disturbed |= name != "/dev/null"
    return Streams(reads, writes, stdin, frozenset(to_output))


def _input(shell: "Shell", operator: str, target: Value) -> Value:
    if operator == "<<<":
        return target + Value.of("\n")
    if operator in ("<<", "<<-"):
        return target
    if operator == "<&":
        return Value.unknown("another descriptor is not followed", target.span)
    return shell.files.content(target, shell.state.in_folder)


def redirected(shell: "Shell", streams: Streams, run: Run, *, is_quiet: bool = False) -> Status:
    """`is_quiet` says that the command writes only to standard output, so long as it succeeds."""
    if streams is PLAIN:
        return run()
    outer = shell.state.input
    shell.state.input = streams.input or outer
    try:
        with shell.within(shell.mode._replace(muted=shell.mode.muted or "1" not in streams.to_output)):
            status = run()
    finally:
        if streams.input:
            shell.state.input = outer
    if streams.to_output - {"1"} and not (is_quiet and status == 0):
        shell.write(Value.unknown("what goes to standard error is not evaluated", shell.budget.span))
    return status
