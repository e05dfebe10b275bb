"""The packages of one repository, by name: one row answers what has a name and what provides it."""

from collections.abc import Iterable
from pathlib import Path

from pkgtools.core.errors import PkgtoolsError
from pkgtools.roots import store
from pkgtools.roots.records import ESSENTIAL, Fields, provisions_of

_SCHEMA = """
CREATE TABLE names (name TEXT PRIMARY KEY, versions TEXT, providers TEXT) WITHOUT ROWID;
CREATE TABLE essential (name TEXT PRIMARY KEY);
"""


def write_catalog(path: Path, packages: Iterable[Fields]) -> None:
    versions: dict[str, list[str]] = {}
    providers: dict[str, list[str]] = {}
    essential = set()
    for fields in packages:
        text = "\n".join(fields)
        if text.count("\n") >= len(fields) or "\f" in text:
            raise PkgtoolsError(
                f"the index entry of {fields.name!r} is damaged", hint="index the repository again"
            )
        versions.setdefault(fields.name, []).append(text)
        for name in provisions_of(fields):
            providers.setdefault(name, []).append(fields.name)
        if fields.priority == ESSENTIAL:
            essential.add((fields.name,))
    rows = (
        (name, "\f".join(versions.get(name, ())), " ".join(providers.get(name, ())))
        for name in sorted(versions.keys() | providers.keys())
    )
    with store.new_database(path, _SCHEMA) as database:
        database.executemany("INSERT INTO names VALUES (?, ?, ?)", rows)
        database.executemany("INSERT INTO essential VALUES (?)", essential)


class Catalog:
    def __init__(self, path: Path) -> None:
        self._database = store.Database(path)
        self.essential = [name for (name,) in self._database.rows("SELECT name FROM essential")]

    def entry(self, name: str) -> tuple[list[Fields], list[str]]:
        """The versions of a package, and the names of those that provide it."""
        for versions, providers in self._database.rows(
            "SELECT versions, providers FROM names WHERE name = ?", name
        ):
            try:
                return [
                    Fields._make(text.split("\n")) for text in versions.split("\f") if text
                ], providers.split()
            except (TypeError, AttributeError) as error:
                raise self._database.damaged() from error
        return [], []
