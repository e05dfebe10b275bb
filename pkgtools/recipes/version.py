"""A package's version, in its several spellings."""

import re
from typing import NamedTuple

from pkgtools.core.errors import PkgtoolsError

_VERSION = re.compile(r"(?:(\d+):)?v?(\d[A-Za-z0-9.+~_-]*?)(?:-([0-9][A-Za-z0-9.+~]*))?", re.ASCII)
_REPACKED = re.compile(r"[+~.](?:dfsg|ds|repack).*")


class PackageVersion(NamedTuple):
    """In `1:2.9.1+dfsg-3`: the epoch 1, the upstream version 2.9.1+dfsg, and the revision 3."""

    upstream: str
    revision: str | None = None
    epoch: str | None = None

    @staticmethod
    def parse(text: str) -> "PackageVersion":
        match = _VERSION.fullmatch(text.strip()) if len(text) < 200 else None
        if not match:
            raise PkgtoolsError(
                f"'{text[:200]}' is not a version", hint="write one like 2.9.1, or 2.9.1+dfsg-1 for Debian"
            )
        return PackageVersion(match[2], match[3], match[1])

    @property
    def released(self) -> str:
        """As its authors number it, without the mark of a repacked source."""
        return _REPACKED.sub("", self.upstream)

    @property
    def series(self) -> str:
        return ".".join(re.findall(r"\d+", self.released)[:2])

    @property
    def stripped(self) -> bool:
        """Whether a distribution has removed the bundled libraries."""
        return self.released != self.upstream

    def __str__(self) -> str:
        return f"{self.epoch}:" * bool(self.epoch) + self.upstream + f"-{self.revision}" * bool(self.revision)
