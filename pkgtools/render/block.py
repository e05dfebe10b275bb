"""The marked block of debian/rules, a PKGBUILD or build.sh, and how hand edits survive around it.

The opening marker holds two digests: of the block, and of the rest of the file as it was written.
"""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError

FORMAT = 1

_OPENING = re.compile(r"^# >>> pkgtools\b(.*)\n", re.MULTILINE)
_CLOSING = re.compile(r"^# <<< pkgtools\b.*(?:\n|\Z)", re.MULTILINE)


class Parts(NamedTuple):
    before: str
    stamp: dict[str, str]
    block: str
    after: str  # from the closing marker on

    def text(self) -> str:
        return f"{self.before}# >>> pkgtools {format_stamp(self.stamp)}\n{self.block}{self.after}"


class Merged(NamedTuple):
    text: str
    refusal: str = ""  # why the file may be replaced only by force
    outdated: bool = False  # hand edits kept a change to the generated text out


def digest(text: str) -> str:
    # Editors strip trailing spaces without being asked; that is no edit.
    return hashlib.sha256(
        "\n".join(line.rstrip() for line in text.rstrip().split("\n")).encode()
    ).hexdigest()[:12]


def format_stamp(stamp: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in stamp.items())


def parse_stamp(text: str) -> dict[str, str]:
    stamp = dict(re.findall(r"(\w+)=(\S*)", text))
    if stamp.get("format", str(FORMAT)) != str(FORMAT):
        raise PkgtoolsError(
            f"these files have markers of format {stamp['format']}, and this pkgtools reads format {FORMAT}",
            hint="upgrade pkgtools",
        )
    return stamp


def block_range(text: str) -> tuple[int, int] | None:
    """The offsets of the block, with its markers."""
    opening = _OPENING.search(text)
    closing = opening and _CLOSING.search(text, opening.end())
    return (opening.start(), closing.end()) if opening and closing else None


def split(text: str) -> Parts | None:
    opening = _OPENING.search(text)
    closing = opening and _CLOSING.search(text, opening.end())
    if not opening or not closing:
        return None
    block = text[opening.end() : closing.start()]
    return Parts(text[: opening.start()], parse_stamp(opening[1]), block, text[closing.start() :])


def stamped(text: str, fields: Sequence[re.Pattern[str]] = ()) -> str:
    """Freshly rendered text with its digests filled in."""
    parts = split(text)
    assert parts is not None
    stamp = {"format": str(FORMAT), "block": digest(parts.block), "file": _outside(parts, fields)}
    return parts._replace(stamp=stamp).text()


def merge(current: str, rendered: str, fields: Sequence[re.Pattern[str]] = ()) -> Merged:
    """An untouched file is rewritten, and an edited one gets a new block only.

    `fields` match values outside the block, such as pkgrel, that are read back and so count as no edit.
    """
    old, new = split(current), split(rendered)
    assert new is not None
    if old is None:
        return Merged(rendered, "pkgtools did not write it")
    if old.block != new.block and digest(old.block) != old.stamp.get("block"):
        return Merged(rendered, "its marked block was edited by hand")
    if _outside(old, fields) in (old.stamp.get("file"), new.stamp["file"]):
        return Merged(rendered)
    # The old digest stays, so that the file goes on counting as edited, and as outdated.
    text = old._replace(stamp=new.stamp | {"file": old.stamp.get("file", "")}, block=new.block).text()
    for field in fields:
        there, wanted = field.search(text), field.search(rendered)
        if there and wanted:
            text = text[: there.start(1)] + wanted[1] + text[there.end(1) :]
    return Merged(text, outdated=old.stamp.get("file") != new.stamp["file"])


def _outside(parts: Parts, fields: Sequence[re.Pattern[str]]) -> str:
    text = parts.before + parts.after
    for field in fields:
        if match := field.search(text):
            text = text[: match.start(1)] + text[match.end(1) :]
    return digest(text)
