"""The file system that a build will see."""

from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple, Protocol

from pkgtools.core.packaging import Dependency, Relation


class Presence(Enum):
    PRESENT = "present"
    NOT_INSTALLED = "not-installed"  # in the archive, in a package that the build does not install
    ABSENT = "absent"
    UNKNOWN = "unknown"


class Lookup(NamedTuple):
    presence: Presence
    packages: tuple[str, ...] = ()  # those that hold the path, where known
    reason: str = ""  # why it is unknown, or absent despite appearances (a dangling link)


class Package(NamedTuple):
    name: str
    version: str
    depends: tuple[Dependency, ...] = ()
    provides: tuple[Relation, ...] = ()
    source: str = ""


class Unmet(NamedTuple):
    dependency: Dependency
    reason: str


class Root(Protocol):
    """Paths are absolute, and links are resolved inside the root."""

    @property
    def description(self) -> str: ...

    @property
    def unmet(self) -> Sequence[Unmet]:
        """The build dependencies that cannot be installed."""

    def lookup(self, path: str) -> Lookup: ...

    def which(self, command: str) -> Lookup:
        """Look a command up in the default PATH."""

    def listdir(self, path: str) -> Sequence[str]:
        """Names in a directory, installed or only available; ask `lookup` which."""

    def read(self, path: str) -> bytes | None:
        """A small file's content, or None where only its name is known."""

    def installed(self, name: str) -> Package | None:
        """The package with this name, or providing it, that is there during the build."""
