"""One pacman repository, opened from the cache."""

from typing import NamedTuple

from pkgtools.core.download import without_password
from pkgtools.roots import store
from pkgtools.roots.catalog import Catalog
from pkgtools.roots.chroot import Chroot
from pkgtools.roots.contents import Contents
from pkgtools.roots.refresh import State, open_cached
from pkgtools.roots.repository import Repository
from pkgtools.roots.settings import Settings

SYNC_DIRECTORY = "/var/lib/pacman/sync"


class Sync(NamedTuple):
    """With no server, it is the chroot's own copy; with one, that copy is what is left offline."""

    name: str
    server: str | None
    chroot: Chroot | None = None
    suffix: str = ""  # ".tar.gz", where NAME.db is not there beside NAME.db.tar.gz

    @property
    def url(self) -> str:
        place = self.server or f"file://{self.chroot.path.resolve() if self.chroot else ''}{SYNC_DIRECTORY}"
        return f"{place}/{self.name}"


def open_sync(sync: Sync, settings: Settings) -> Repository | None:
    """None if there is no such repository."""
    directory = store.cache_path("archives", without_password(sync.url))

    def refresh(last: State | None, online: bool) -> State | None:
        from pkgtools.roots.pacman.update import update

        return update(sync, settings, directory, last, online)

    def open_state(state: State) -> Repository | None:
        if "catalog" not in state:
            return None
        contents = Contents(directory / name for name in state["contents"])
        return Repository(sync.name, Catalog(directory / state["catalog"]), contents=contents)

    return open_cached(sync.url, directory / "state.json", settings, refresh, open_state)
