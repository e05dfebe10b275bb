"""Brace expansion: `a{b,c}` and `{1..9}`."""

import re
from collections.abc import Sequence

from pkgtools.core.values import Text, Value
from pkgtools.syntax.bash.limits import MAX_NESTING, Budget, LimitError
from pkgtools.syntax.bash.nodes import Literal, Parameter, Part, Word
from pkgtools.syntax.bash.source import computed

_SEQUENCE = r"(?:([-+]?\d{1,18})\.\.([-+]?\d{1,18})|([a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]))(?:\.\.([-+]?\d{1,18}))?"


def expand_braces(word: Word, budget: Budget) -> Sequence[Sequence[Part]]:
    if "{" not in word.raw or not any("{" in _bare_text(part) for part in word.parts):
        return [word.parts]
    parts = [piece for part in word.parts for piece in _split(part)]
    return [_rejoin_names(choice) for choice in _expand(parts, budget, 0)]


def _bare_text(part: Part) -> str:
    if isinstance(part, Literal) and not part.quoted and isinstance(part.fragment, Text):
        return part.fragment.text
    return ""


def _slice(part: Literal, start: int, end: int | None = None) -> list[Part]:
    return [Literal(fragment) for fragment in Value((part.fragment,)).slice(start, end).fragments]


def _split(part: Part) -> list[Part]:
    """Gives each brace and comma a part of its own."""
    if not isinstance(part, Literal) or not (text := _bare_text(part)):
        return [part]
    return [piece for match in re.finditer(r"[{},]|[^{},]+", text) for piece in _slice(part, *match.span())]


def _expand(parts: Sequence[Part], budget: Budget, depth: int) -> list[list[Part]]:
    if depth > MAX_NESTING:
        raise LimitError(budget.span, f"these braces are nested more than {MAX_NESTING} deep")
    results: list[list[Part]] = [[]]
    position = 0
    while position < len(parts):
        found = _choices(parts, position, budget) if _bare_text(parts[position]) == "{" else None
        if found is None:
            budget.handle(len(results))
            for result in results:
                result.append(parts[position])
            position += 1
            continue
        choices, position = found
        endings = [ending for choice in choices for ending in _expand(choice, budget, depth + 1)]
        budget.check_words(len(results) * len(endings))
        budget.handle(len(results) * len(endings) * (len(results[0]) + 8))
        results = [result + ending for result in results for ending in endings]
    return results


def _choices(parts: Sequence[Part], opened: int, budget: Budget) -> tuple[list[Sequence[Part]], int] | None:
    """The alternatives of the brace at `opened` and the position after it; None if it is plain text."""
    choices: list[Sequence[Part]] = []
    depth, start = 0, opened + 1
    for position in range(start, len(parts)):
        budget.handle(2)
        text = _bare_text(parts[position])
        if text == "{":
            depth += 1
        elif text == "}" and depth:
            depth -= 1
        elif text == "," and not depth:
            choices.append(parts[start:position])
            start = position + 1
        elif text == "}" and choices:
            return [*choices, parts[start:position]], position + 1
        elif text == "}" and position == start + 1 and ".." in _bare_text(parts[start]):
            sequence = _sequence(parts[start], budget)
            return (sequence, position + 1) if sequence else None
    return None


def _sequence(part: Part, budget: Budget) -> list[Sequence[Part]]:
    match = re.fullmatch(_SEQUENCE, _bare_text(part), re.ASCII)
    if not match or not isinstance(part, Literal):
        return []
    letters = match[3]
    first, last = (ord(letters[0]), ord(letters[-1])) if letters else (int(match[1]), int(match[2]))
    step = abs(int(match[4] or 1)) or 1
    numbers = range(first, last + 1, step) if first <= last else range(first, last - 1, -step)
    budget.check_words(len(numbers))
    padded = not letters and any(re.match(r"-?0\d", end) for end in match.group(1, 2))
    width = max(len(match[1]), len(match[2])) if padded else 0
    texts = [chr(number) if letters else str(number).zfill(width) for number in numbers]
    return [[Literal(computed(text, part.fragment.span).fragments[0])] for text in texts]


def _rejoin_names(parts: list[Part]) -> list[Part]:
    """Bash expands braces in the raw text, so `$a{b,c}` reads the variables ab and ac."""
    joined: list[Part] = []
    for part in parts:
        last = joined[-1] if joined else None
        if isinstance(last, Parameter) and not last.braced and last.name.isidentifier():
            tail = re.match(r"\w+", _bare_text(part), re.ASCII)
            if tail and isinstance(part, Literal):
                joined[-1:] = [last._replace(name=last.name + tail[0]), *_slice(part, tail.end())]
                continue
        joined.append(part)
    return joined
