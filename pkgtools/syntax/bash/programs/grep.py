"""grep."""

import re

from pkgtools.syntax.bash.programs.call import Call, CannotTell, each_option, integer, join_lines, split_lines
from pkgtools.syntax.bash.programs.regex import Regex


def grep(call: Call) -> str:
    pairs = list(each_option(call.arguments, "EFPchioqsvwxe:m:"))
    options = {"egrep": {"E": ""}, "fgrep": {"F": ""}}.get(call.name, {}) | dict(pairs)
    names = [text for letter, text in pairs if not letter]
    patterns = [text for letter, text in pairs if letter == "e"]
    if not patterns and names:
        patterns.append(names.pop(0))
    if not patterns or (len(names) > 1 and not options.keys() & {"h", "q"}):
        raise CannotTell
    regexes = [_compile(call, line, options) for pattern in patterns for line in pattern.split("\n")]
    lines = split_lines(call.read(names))
    chosen = [line for line in lines if any(regex.contains(line) for regex in regexes) != ("v" in options)]
    chosen = chosen[: integer(options["m"])] if "m" in options else chosen
    call.status = int(not chosen)
    if "q" in options:
        return ""
    if "c" in options:
        return f"{len(chosen)}\n"
    if "o" not in options:
        return join_lines(chosen)
    if len(regexes) > 1:
        raise CannotTell
    kept = "kept" if "P" in options and "\\K" in patterns[0] else 0
    return join_lines([match[kept] for line in chosen for match in regexes[0].each(line) if match[kept]])


def _compile(call: Call, pattern: str, options: dict[str, str]) -> Regex:
    extended = bool(options.keys() & {"E", "F", "P"})
    if "F" in options:
        pattern = re.sub(r"[][\\.*+?(){}|^$]", r"\\\g<0>", pattern)
    if "P" in options and "\\K" in pattern:
        before, _, after = pattern.partition("\\K")
        if "|" in pattern or before.count("(") != before.count(")"):
            raise CannotTell
        pattern = f"{before}(?P<kept>{after})"
    if options.keys() & {"w", "x"}:
        if re.search(r"\\\d", pattern) or (
            "x" not in options and not re.fullmatch(r"\w([\w.-]*\w)?", pattern)
        ):
            raise CannotTell
        group = f"({pattern})" if extended else f"\\({pattern}\\)"
        pattern = f"^{group}$" if "x" in options else f"\\b{group}\\b"
    return Regex(pattern, call.budget, extended=extended, ignore_case="i" in options, perl="P" in options)
