"""`echo` and `printf`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pkgtools.core.values import Span, Unknown, Value
from pkgtools.syntax.bash.escapes import unescape
from pkgtools.syntax.bash.limits import Budget
from pkgtools.syntax.bash.source import computed
from pkgtools.syntax.bash.state import EMPTY, Status, spread_in

if TYPE_CHECKING:
    from pkgtools.syntax.bash.shell import Shell

_CONVERSION = r"%([-+ #0]*)(\d{0,9})(?:\.(\d{0,9}))?l*(.?)"


def _unescaped(value: Value, *, echo: bool) -> Value:
    if "\\" not in value.masked:
        return value
    text = None if value.text is None else unescape(value.text, echo=echo)
    if text is None:
        return Value((value.first_unknown or Unknown("these escapes are not evaluated", value.span),))
    return computed(text, value.span)


def echo(shell: "Shell", arguments: Sequence[Value], span: Span) -> Status:
    letters, count = "", 0
    while count < len(arguments) and re.fullmatch("-[neE]+", arguments[count].masked):
        letters += arguments[count].masked
        count += 1
    line = Value.join(arguments[count:], " ")
    if letters.rfind("e") > letters.rfind("E"):
        line = _unescaped(line, echo=True)
    shell.check_size(line)
    shell.write(line if "n" in letters else line + Value.of("\n"))
    return 0


def printf(shell: "Shell", arguments: Sequence[Value], span: Span) -> Status:
    target = None
    if len(arguments) > 1 and arguments[0].masked == "-v":
        target, arguments = arguments[1], arguments[2:]
    if arguments and arguments[0].masked == "--":
        arguments = arguments[1:]
    elif not arguments or re.match("-.", arguments[0].masked):
        return 2
    text = formatted(arguments[0], arguments[1:], shell.budget, span) if arguments else EMPTY
    if target is None:
        shell.write(text)
    elif target.text is None:
        return shell.give_up("`printf -v` gets a name that cannot be evaluated", span)
    else:
        name, key = shell.variables.locate(target.text, span)
        shell.variables.assign(name, text, span, key=key)
        shell.record.variable(name, span)
    return text.first_unknown or 0


def formatted(template: Value, arguments: Sequence[Value], budget: Budget, span: Span) -> Value:
    if unknown := template.first_unknown or spread_in(arguments):
        return Value((unknown,))
    conversions = list(re.finditer(_CONVERSION, template.masked, re.DOTALL))
    remaining = list(reversed(arguments))
    pieces: list[Value] = []
    length = 0
    while True:
        done, before = 0, len(remaining)
        for match in conversions:
            pieces.append(_unescaped(template.slice(done, match.start()), echo=False))
            done = match.end()
            length += max(int(match[2] or 0), int(match[3] or 0))
            budget.check_length(length)
            if match[0] == "%%":
                pieces.append(Value.of("%"))
            elif (piece := _convert(match, remaining.pop() if remaining else EMPTY, span)) is not None:
                pieces.append(piece)
            else:
                return Value.unknown(f"the format {match[0]} is not evaluated for this argument", span)
        pieces.append(_unescaped(template.slice(done), echo=False))
        length += len(template.masked)
        budget.check_length(length)
        budget.step(len(conversions))
        if len(remaining) in (0, before):
            return Value.join(pieces)


def _convert(match: re.Match[str], argument: Value, span: Span) -> Value | None:
    flags, width, precision, kind = match.groups()
    if kind == "b":
        argument = _unescaped(argument, echo=True)
    if kind in ("s", "b") and not width and precision is None:
        return argument
    text = argument.text
    if text is None or not text.isascii():
        return argument.first_unknown and Value((argument.first_unknown,))
    if kind in ("s", "b") or (kind == "c" and text) or (kind == "q" and re.fullmatch(r"[\w./+:@%-]+", text)):
        kept = argument.slice(0, 1 if kind == "c" else None if precision is None else int(precision or 0))
        padding = Value.of(" " * (int(width or 0) - len(kept.masked)))
        return kept + padding if "-" in flags else padding + kept
    number = _integer(text)
    if (
        number is None
        or not kind
        or kind not in "diuxXo"
        or "#" in flags
        or (number < 0 and kind not in "di")
    ):
        return None
    if precision is not None:
        if not number and not int(precision or 0):
            return None
        flags = flags.replace("0", "")
    if kind not in "di":
        flags = flags.replace("+", "").replace(" ", "")
    return computed(f"%{flags}{width}{'' if precision is None else '.' + precision}{kind}" % number, span)


def _integer(text: str) -> int | None:
    for pattern, base in (("[1-9][0-9]{0,17}", 10), ("0[0-7]{0,18}", 8), ("0[xX][0-9a-fA-F]{1,15}", 16)):
        if re.fullmatch(f"[-+]?{pattern}", text):
            return int(text, base)
    return None if text else 0
