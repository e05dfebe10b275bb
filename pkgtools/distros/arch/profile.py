"""What a login shell in the chroot sets before makepkg starts: the scripts in /etc/profile.d."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.packaging import Variable
from pkgtools.core.root import Presence, Root
from pkgtools.core.values import Span, Value
from pkgtools.syntax.bash.files import Files
from pkgtools.syntax.bash.shell import Shell
from pkgtools.syntax.bash.state import first_unknown

_FOLDER = "/etc/profile.d"


class Profile(NamedTuple):
    variables: tuple[Variable, ...]  # the exported ones; their values have no spans
    is_complete: bool  # every script could be read


def read_profile(root: Root | None) -> Profile:
    if root is None:
        return Profile((), False)
    shell = Shell(Files(root=root))
    shell.programs["append_path"] = partial(_append_path, shell)  # a function of Arch's /etc/profile
    variables: dict[str, Variable] = {}
    is_complete = True
    for name in sorted(root.listdir(_FOLDER)):
        path = f"{_FOLDER}/{name}"
        if name.endswith(".sh") and root.lookup(path).presence is Presence.PRESENT:
            before = dict(shell.state.scopes[0])
            is_complete &= _source(shell, path)
            for variable, binding in shell.state.scopes[0].items():
                if "x" in binding.flags and binding.values and binding != before.get(variable):
                    value = _without_spans(binding.values[0])
                    variables[variable] = Variable(variable, value, Span(path, 0), True, scope=_FOLDER)
    if "PATH" in variables:
        variables["PATH"] = _existing_folders(variables["PATH"], root)
    return Profile(tuple(variables.values()), is_complete)


def _source(shell: Shell, path: str) -> bool:
    script = shell.files.content(Value.of(path), in_folder=False)
    if script.first_unknown:
        return False
    try:
        shell.run_file(shell.load(script))
    except PkgtoolsError:  # no fault of the package's
        return False
    followed, shell.state.opaque = shell.state.opaque is None, None
    return followed


def _append_path(shell: Shell, arguments: Sequence[Value]) -> tuple[Value, int]:
    if arguments and not first_unknown(arguments):
        shell.variables.assign("PATH", Value.of(":") + arguments[0], shell.budget.span, append=True)
    return Value(), 0


def _without_spans(value: Value) -> Value:
    return Value(tuple(fragment._replace(span=None) for fragment in value.fragments))


def _existing_folders(path: Variable, root: Root) -> Variable:
    """A profile may name folders that nothing installs, which is not for the package to answer for."""
    kept, start = [], 0
    for text in path.value.masked.split(":"):
        entry = path.value.slice(start, start + len(text))
        start += len(text) + 1
        if entry.text is None or (text.startswith("/") and root.lookup(text).presence is Presence.PRESENT):
            kept.append(entry)
    return Variable(path.name, Value.join(kept, ":"), path.span, True, scope=path.scope)
