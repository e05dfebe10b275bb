"""`read` and `mapfile`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash.programs.call import CannotTell, parse_options
from pkgtools.syntax.bash.source import Source
from pkgtools.syntax.bash.state import EMPTY, Spread, Status, first_unknown

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell


def _input(shell: "Shell", followed: bool, span: Span) -> Value:
    """Takes all of standard input; wholly unknown if any of it is, or if an option is not followed."""
    given = shell.state.input
    unknown = Unknown("what is read here cannot be evaluated", span)
    if given is None:
        return Value((unknown,))
    shell.budget.handle(len(given.masked) // 16)
    if given.first_unknown or not followed:
        shell.state.input = Value((given.first_unknown or unknown,))
        return shell.state.input
    shell.state.input = EMPTY
    return given


def read(shell: "Shell", arguments: Sequence[Value], span: Span) -> Status:
    try:
        options, names = parse_options([argument.masked for argument in arguments], "rsea:d:n:N:p:t:u:")
    except CannotTell:
        return shell.give_up("these options of `read` are not evaluated", span)
    if not all(name.isidentifier() for name in (*names, options.get("a", "a"))):
        return shell.give_up("`read` gets a name that cannot be evaluated", span)
    text = _input(shell, options.keys() <= set("rsadp"), span)
    separators = shell.expander.separators() if names or "a" in options else ""
    end = text.masked.find(options.get("d", "\n")[:1] or "\0")
    line = text if end < 0 else text.slice(0, end)
    if "r" not in options and "\\" in line.masked:
        text = Value.unknown("`read` without -r is not evaluated for backslashes", span)
    unknown = separators if isinstance(separators, Unknown) else text.first_unknown
    if unknown:
        shell.state.input = shell.state.input and Value((unknown,))
        fields = [Value((Spread(*unknown),))] * max(len(names), 1)
    else:
        shell.state.input = EMPTY if end < 0 else text.slice(end + 1)
        fields = _split(line, str(separators), 0 if "a" in options else len(names))
    if "a" in options:
        shell.variables.assign_array(options["a"], [(None, field) for field in fields], span)
    else:
        for index, name in enumerate(names or ["REPLY"]):
            field = fields[index] if index < len(fields) else EMPTY
            shell.variables.assign(name, Value((unknown,)) if unknown else field, span)
    return unknown or int(end < 0)


def _split(line: Value, separators: str, count: int) -> list[Value]:
    """At most `count` fields, of which the last takes the rest; 0 for no limit."""
    if not separators:
        return [line] if line.masked else []
    blanks = "".join(c for c in separators if c in " \t\n")
    others = "".join(c for c in separators if c not in blanks)
    blank, other = (f"[{re.escape(kind)}]" if kind else "(?!)" for kind in (blanks, others))
    field = re.compile(f"([^{re.escape(separators)}]*)(?:{blank})*(?:{other})?(?:{blank})*")
    source = Source(line)
    text = source.text.rstrip(blanks)
    fields: list[Value] = []
    position = len(text) - len(text.lstrip(blanks))
    while position < len(text) and (match := field.match(text, position)):
        takes_rest = len(fields) == count - 1 and match.end() < len(text)
        fields.append(Value(tuple(source.fragments(position, len(text) if takes_rest else match.end(1)))))
        position = len(text) if takes_rest else match.end()
    return fields


def mapfile(shell: "Shell", arguments: Sequence[Value], span: Span) -> Status:
    try:
        options, names = parse_options([argument.masked for argument in arguments], "td:")
    except CannotTell:
        return shell.give_up("these options of `mapfile` are not evaluated", span)
    if first_unknown(arguments):
        return shell.give_up("`mapfile` gets an argument that cannot be evaluated", span)
    text = _input(shell, True, span)
    if unknown := text.first_unknown:
        lines = [Value((Spread(*unknown),))]
    else:
        end, source = re.escape(options.get("d", "\n")[:1] or "\0"), Source(text)
        found = (match for match in re.finditer(f"([^{end}]*){end}?", source.text) if match[0])
        lines = [Value(tuple(source.fragments(*match.span(int("t" in options))))) for match in found]
    shell.budget.step(len(lines))
    shell.variables.assign_array(names[0] if names else "MAPFILE", [(None, line) for line in lines], span)
    return 0
