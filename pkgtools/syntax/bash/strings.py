"""What parameter expansion does to one value. The text that is kept keeps its spans."""

from collections.abc import Iterator

from pkgtools.core.values import HOLE, Span, Text, Unknown, Value
from pkgtools.syntax.bash.limits import Budget
from pkgtools.syntax.bash.nodes import Literal, Word
from pkgtools.syntax.bash.patterns import Pattern
from pkgtools.syntax.bash.source import Source, computed

_BUCKETS = 1024
MAX_ORDERED_KEYS = 2 * _BUCKETS - 1  # beyond this, bash resizes its table


def literal_word(text: str, span: Span) -> Word:
    return Word((Literal(Text(text), True),), span, text)


def trim(value: Value, operator: str, pattern: Pattern) -> Value:
    """`#`, `##`, `%` and `%%`."""
    text, unknown = value.masked, value.first_unknown
    from_start, longest = operator[0] == "#", len(operator) == 2
    cuts = pattern.ends(text) if from_start else pattern.starts(text)
    cut = (max if from_start == longest else min)(cuts, default=None)
    trimmed = value if cut is None else value.slice(cut) if from_start else value.slice(0, cut)
    # A shortest match that ends before the first unknown is the same whatever that holds.
    if unknown and (longest or cut is None or trimmed.masked.count(HOLE) < text.count(HOLE)):
        return Value((unknown,))
    return trimmed


def replace(value: Value, operator: str, pattern: Pattern, stretches: list[Value], budget: Budget) -> Value:
    """`/`, `//`, `/#` and `/%`. The match goes between the stretches of the replacement."""
    unknown = value.first_unknown
    if unknown and (operator != "//" or pattern.literal is None):
        return Value((unknown,))
    source = Source(value)
    fragments, done = [], 0
    size = sum(len(stretch.masked) for stretch in stretches)
    total = len(source.text)
    for start, end in _matches(source.text, operator, pattern):
        total += size + (end - start) * (len(stretches) - 2)
        budget.check_length(total)
        budget.step(sum(len(stretch.fragments) + 1 for stretch in stretches) / 4)
        fragments += [*source.fragments(done, start), *stretches[0].fragments]
        for stretch in stretches[1:]:
            fragments += [*source.fragments(start, end), *stretch.fragments]
        done = end
    return Value((*fragments, *source.fragments(done, len(source.text))))


def _matches(text: str, operator: str, pattern: Pattern) -> Iterator[tuple[int, int]]:
    if operator == "/#":
        yield from [(0, max(ends))] if (ends := pattern.ends(text)) else []
    elif operator == "/%":
        yield from [(min(starts), len(text))] if (starts := pattern.starts(text)) else []
    elif (literal := pattern.literal) != "":
        position = 0
        while position < max(len(text), 1):
            if literal and (position := text.find(literal, position)) < 0:
                return
            end = max(pattern.ends(text, position), default=None)
            if end is not None:
                yield position, end
                if operator == "/":
                    return
            position = max(end or 0, position + 1)


def change_case(value: Value, operator: str, pattern: Pattern | None) -> Value:
    """`^`, `,` and `~`, doubled to change every character."""
    if unknown := value.first_unknown:
        return Value((unknown,))
    convert = {"^": str.upper, ",": str.lower, "~": str.swapcase}[operator[0]]
    text = value.masked
    count = len(text) if len(operator) == 2 else 1
    head = "".join(convert(c) if pattern is None or pattern.matches(c) else c for c in text[:count])
    if len(head) != len(text[:count]):
        return Value.unknown("the case of this letter depends on the locale", value.span)
    return value if text.startswith(head) else computed(head, value.span) + value.slice(count)


def single_quote(value: Value) -> Value:
    if value.first_unknown or not value.masked.isprintable():
        return Value((value.first_unknown or Unknown("this quoting is not evaluated", value.span),))
    if value.masked == "'":
        return computed("\\'", value.span)
    return computed("'" + value.masked.replace("'", "'\\''") + "'", value.span)


def hash_order(keys: list[str]) -> list[str]:
    """The order in which bash lists an associative array: by bucket of FNV-1, the newest first in each."""

    def bucket(key: str) -> int:
        digest = 2166136261
        for byte in key.encode(errors="replace"):
            digest = (digest * 16777619 ^ (byte if byte < 128 else byte - 256)) & 0xFFFFFFFF
        return digest % _BUCKETS

    newest_first = keys[::-1]
    return sorted(newest_first, key=bucket)
