"""A word in the middle of its expansion: fragments that still know how they were quoted."""

from enum import Enum, auto

from pkgtools.core.values import Fragment, Text, Unknown, Value
from pkgtools.syntax.bash.state import Spread


class Kind(Enum):
    QUOTED = auto()
    BARE = auto()  # written without quotes: may hold wildcards
    EXPANDED = auto()  # the result of an unquoted expansion: may also be split
    BREAK = auto()  # ends a word, if one has begun; its text joins the two where nothing is split
    SEPARATOR = auto()  # ends a word, even an empty one


Piece = tuple[Fragment, Kind]


def pieces_of(value: Value, quoted: bool) -> list[Piece]:
    """One value as the result of an expansion. In quotes it is exactly one word, even if empty."""
    if not quoted:
        return [(fragment, Kind.EXPANDED) for fragment in value.fragments]
    fragments = value.fragments or (Text(""),)
    return [(Unknown(*f) if isinstance(f, Spread) else f, Kind.QUOTED) for f in fragments]
