"""Assignments, and `declare`, `local`, `export` and `readonly`."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash.nodes import Assign, Word
from pkgtools.syntax.bash.state import UNSET, Binding, Status
from pkgtools.syntax.bash.variables import Entry

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

_IMPLIED = {"export": "xg", "readonly": "rg"}
_ATTRIBUTES = frozenset("aAilnux")


def assign(shell: "Shell", node: Assign) -> None:
    _prepare(shell, node, associative=False)()


def _prepare(shell: "Shell", node: Assign, *, associative: bool) -> Callable[[], None]:
    """Expands now and stores later, as `local x=$x` needs."""
    expander, variables = shell.expander, shell.variables
    entries: list[Entry] = []
    associative = associative or "A" in variables.binding(node.name).flags
    for key, word in node.elements or ():
        if key is None and associative:
            entries.append((None, expander.value(word)))
        elif key is None:
            entries += [(None, value) for value in expander.words([word])]
        else:
            entries.append((expander.value(key), expander.value(word, assignment=True)))
    if node.elements is None:
        value = expander.value(node.value, assignment=True)
        entries.append((node.subscript and expander.value(node.subscript), value))

    def store() -> None:
        if node.elements is not None:
            variables.assign_array(node.name, entries, node.span, append=node.append)
        else:
            subscript, value = entries[0]
            key = None if subscript is None else variables.key(node.name, subscript, node.span)
            variables.assign(node.name, value, node.span, key=key, append=node.append)
        if "allexport" in shell.state.options:
            _set_flags(shell, node.name, {"x"}, set())
        shell.record.assigned(node.name, [value for _, value in entries], node.span, node)

    return store


def declare(shell: "Shell", command: str, arguments: Sequence[Word | Assign | Value], span: Span) -> Status:
    added, removed = set(_IMPLIED.get(command, "")), set[str]()
    targets: list[tuple[str, Callable[[], None] | None]] = []
    for argument in arguments:
        if isinstance(argument, Assign):
            targets.append((argument.name, _prepare(shell, argument, associative="A" in added)))
            continue
        for value in shell.expander.words([argument]) if isinstance(argument, Word) else [argument]:
            text = value.masked
            if not targets and re.fullmatch(r"[-+][-a-zA-Z]*", text):
                (added if text[0] == "-" else removed).update(text[1:])
            elif text.isidentifier() or (added & {"f", "F"} and value.text):
                targets.append((text, None))
            elif match := re.match(r"([A-Za-z_]\w*)(\+?)=(?!\()", text, re.ASCII):
                store = partial(_store, shell, match[1], value.slice(match.end()), bool(match[2]), span)
                targets.append((match[1], store))
            else:
                return shell.give_up(f"`{command}` gets a name that cannot be evaluated", span)
    if command == "export" and "n" in added:
        added, removed = added - {"n", "x"}, {"x"}
    if command == "local" and not targets and len(arguments) == 1:  # `local -` saves the options of `set`
        return 0
    if added & {"f", "F", "p"} or not targets:
        return _listing(shell, command, added, [name for name, _ in targets], span)
    if command == "local" and len(shell.state.scopes) == 1:
        return 1
    for name, stored in targets:
        _declare_one(shell, name, stored, added, removed)
        if command == "export" and stored is None and (defined := shell.variables.binding(name).span):
            shell.record.variable(name, defined)
    return 0


def _declare_one(
    shell: "Shell", name: str, store: Callable[[], None] | None, added: set[str], removed: set[str]
) -> None:
    scopes = shell.state.scopes
    if "g" not in added and len(scopes) > 1 and name not in scopes[-1]:
        scopes[-1][name] = Binding({}, shell.variables.binding(name).flags & {"x"})
    if "n" in added:
        shell.state.scope_of(name)[name] = UNSET
    _set_flags(shell, name, added & _ATTRIBUTES - {"n"}, removed)
    if store:
        store()
    if added & {"n", "r"}:
        _set_flags(shell, name, added & {"n", "r"}, set())


def _set_flags(shell: "Shell", name: str, added: set[str], removed: set[str]) -> None:
    binding = shell.variables.binding(name)
    if "A" in added and not binding.is_array and binding.items:
        binding = binding._replace(items={"0": binding.items[0]})
    if "a" in binding.flags and "A" in added:
        shell.give_up(f"{name} cannot become an associative array")
    elif added or removed:
        shell.variables.bind(name, binding._replace(flags=(binding.flags | added) - removed))


def _store(shell: "Shell", name: str, value: Value, append: bool, span: Span) -> None:
    shell.variables.assign(name, value, span, append=append)
    shell.record.variable(name, span)


def _listing(shell: "Shell", command: str, flags: set[str], names: list[str], span: Span) -> Status:
    unknown = Unknown(f"what `{command}` prints is not evaluated", span)
    if command in _IMPLIED and "p" not in flags and (names or "f" in flags or shell.assume_success):
        return 0
    functions = shell.state.functions
    if not flags & {"f", "F"} or len(names) != 1 or shell.state.opaque:
        shell.write(Value((unknown,)))
        return unknown
    if names[0] not in functions:
        return 1
    listing = Unknown(f"how bash prints the function {names[0]} is not evaluated", span)
    if shell.listings.setdefault(listing, functions[names[0]].text) != functions[names[0]].text:
        listing = unknown
    shell.write((Value.of(names[0]) if "F" in flags else Value((listing,))) + Value.of("\n"))
    return 0
