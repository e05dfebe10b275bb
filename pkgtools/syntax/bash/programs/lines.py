"""cat, cut, head, rev, sort, tail, tr, uniq and wc."""

import itertools
import re
from collections.abc import Callable

from pkgtools.syntax.bash.escapes import unescape
from pkgtools.syntax.bash.patterns import CLASSES
from pkgtools.syntax.bash.programs.call import (
    Call,
    CannotTell,
    integer,
    join_lines,
    parse_options,
    split_lines,
)


def _ascii(text: str) -> str:
    """For tools that count bytes, or whose result depends on the locale."""
    if not text.isascii():
        raise CannotTell
    return text


def cat(call: Call) -> str:
    return call.read(parse_options(call.arguments, "")[1])


def rev(call: Call) -> str:
    return "\n".join(line[::-1] for line in call.read(parse_options(call.arguments, "")[1]).split("\n"))


def uniq(call: Call) -> str:
    lines = split_lines(call.read(parse_options(call.arguments, "")[1][:1]))
    return join_lines([line for line, _ in itertools.groupby(lines)])


def wc(call: Call) -> str:
    options, names = parse_options(call.arguments, "lwc")
    if names or len(options) != 1:
        raise CannotTell
    text = _ascii(call.read())
    counts = {"l": text.count("\n"), "w": len(text.split()), "c": len(text)}
    return f"{counts[next(iter(options))]}\n"


def _selection(text: str) -> Callable[[int], bool]:
    ranges = []
    for item in text.split(","):
        low, dash, high = item.partition("-")
        first, last = integer(low or "1"), (integer(high) if high else 1 << 62) if dash else integer(low)
        if item == "-" or not 1 <= first <= last:
            raise CannotTell
        ranges.append(range(first, last + 1))
    return lambda number: any(number in numbers for numbers in ranges)


def cut(call: Call) -> str:
    options, names = parse_options(call.arguments, "b:c:d:f:s")
    lines = split_lines(call.read(names))
    if options.keys() in ({"b"}, {"c"}):
        wanted = _selection(next(iter(options.values())))
        return join_lines(["".join(c for n, c in enumerate(_ascii(line), 1) if wanted(n)) for line in lines])
    delimiter = _ascii(options.get("d", "\t"))
    if "f" not in options or options.keys() & {"b", "c"} or len(delimiter) != 1 or delimiter == "\n":
        raise CannotTell
    wanted = _selection(options["f"])
    kept = []
    for line in lines:
        if delimiter in line:
            kept.append(delimiter.join(f for n, f in enumerate(line.split(delimiter), 1) if wanted(n)))
        elif "s" not in options:
            kept.append(line)
    return join_lines(kept)


def _counted(call: Call) -> tuple[list[str], str]:
    """The lines or bytes that head and tail choose from, and the count as written."""
    arguments = call.arguments
    if arguments and re.fullmatch(r"-\d+", arguments[0]):
        arguments[0] = "-n" + arguments[0][1:]
    options, names = parse_options(arguments, "n:c:")
    if len(names) > 1 or len(options) > 1:
        raise CannotTell
    text = call.read(names)
    if "c" in options:
        return list(_ascii(text)), options["c"]
    return re.findall(r"[^\n]*\n|[^\n]+", text), options.get("n", "10")


def head(call: Call) -> str:
    items, count = _counted(call)
    return "".join(items if count == "-0" else items[: integer(count)])


def tail(call: Call) -> str:
    items, count = _counted(call)
    start = integer(count[1:]) - 1 if count.startswith("+") else len(items) - abs(integer(count))
    return "".join(items[max(start, 0) :])


def _version_order(line: str) -> list[tuple[list[int], int]]:
    # A file suffix, a leading dot and a tilde have rules of their own.
    if re.search(r"\.[A-Za-z][A-Za-z0-9]*$|^\.|~|^$", line):
        raise CannotTell
    runs = re.findall(r"(\D*)(\d{0,18})", line)
    return [([ord(c) + 256 * (not c.isalpha()) for c in text], int(digits or 0)) for text, digits in runs]


def sort(call: Call) -> str:
    options, names = parse_options(call.arguments, "nruV")
    lines = split_lines(_ascii(call.read(names)))
    if "V" in options:
        ordered = sorted(lines, key=_version_order)
        keys = {repr(_version_order(line)) for line in lines}
    elif "n" in options:
        ordered = sorted(lines, key=integer)
        keys = {str(integer(line)) for line in lines}
    else:
        ordered = sorted(lines)
        keys = {re.sub(r"[\W_]", "", line.lower()) for line in lines}
        if ordered != sorted(lines, key=lambda line: re.sub(r"[\W_]", "", line.lower())):
            raise CannotTell
    if len(keys) < len(set(lines)):  # ties are broken by the locale
        raise CannotTell
    ordered = list(dict.fromkeys(ordered)) if "u" in options else ordered
    return join_lines(ordered[::-1] if "r" in options else ordered)


def _characters(text: str) -> str:
    character = r"\\[0-7]{1,3}|\\.|."
    found = []
    if re.search(r"\[(.\*|=)", _ascii(text)):
        raise CannotTell
    for name, low, high in re.findall(rf"(?s)\[:(\w+):\]|({character})(?:-({character}))?", text):
        if name in CLASSES.keys() - {"word", "ascii"}:
            found += [chr(code) for code in range(128) if CLASSES[name](chr(code))]
            continue
        first, last = (
            unescape(end) if re.match(r"\\[0-7abfnrtv]", end) else end[-1:] for end in (low, high or low)
        )
        if not first or not last or first > last:
            raise CannotTell
        found += map(chr, range(ord(first), ord(last) + 1))
    return "".join(found)


def tr(call: Call) -> str:
    arguments = call.arguments
    count = next((i for i, argument in enumerate(arguments) if not re.match("-.", argument)), len(arguments))
    options, sets = parse_options(arguments[:count], "cds")
    sets = [_characters(text) for text in (*sets, *arguments[count:])]
    wanted = (
        (1, 2) if options.keys() & {"d", "s"} == {"s"} else (1,) if options.keys() - {"c"} == {"d"} else (2,)
    )
    if len(sets) not in wanted or not all(sets):
        raise CannotTell
    text = call.read()
    if "c" in options:
        _ascii(text)
        sets[0] = "".join(chr(code) for code in range(128) if chr(code) not in sets[0])
    if "d" in options:
        text = text.translate(dict.fromkeys(map(ord, sets[0])))
    elif len(sets) == 2:
        text = text.translate(
            dict(zip(map(ord, sets[0]), sets[1].ljust(len(sets[0]), sets[1][-1]), strict=False))
        )
    return re.sub(f"([{re.escape(sets[-1])}])\\1+", r"\1", text) if "s" in options else text
