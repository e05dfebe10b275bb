"""Moving a PKGBUILD to a new pkgver, pkgrel or toolchain."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pkgtools.aur.checksums import DEFAULT_KIND, Checksums
from pkgtools.aur.definitions import with_value
from pkgtools.aur.draft import Draft, source_arrays
from pkgtools.aur.sources import Source
from pkgtools.aur.srcinfo_file import SRCINFO, Section
from pkgtools.core.download import Progress
from pkgtools.core.edits import FileChange, inside
from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.pacman_version import compare
from pkgtools.core.target import Request
from pkgtools.core.text import read_bytes
from pkgtools.distros.arch.pkgbuild import UnknownValueError
from pkgtools.distros.arch.schema import PKGBUILD
from pkgtools.distros.arch.srcinfo import srcinfo_text
from pkgtools.matrix.load import load_matrix
from pkgtools.render.rerender import is_rendered, rerender
from pkgtools.retarget.plan import plan_retarget

Changes = dict[Path, FileChange]


@dataclass(frozen=True)
class Bump:
    """A bump that is worked out, and not yet written."""

    old_version: str
    new_version: str
    toolchain: str  # "CUDA 12.9", where it moves
    changes: tuple[FileChange, ...]
    local_sources: tuple[
        str, ...
    ]  # a commit needs them too, since the checksums describe them as they are now
    srcinfo_is_fresh: bool
    warnings: tuple[str, ...]

    @property
    def subject(self) -> str:
        if self.new_version == self.old_version:
            return f"Refresh the checksums and {SRCINFO} of {self.new_version}"
        return f"Update to {self.new_version}" + (f", for {self.toolchain}" if self.toolchain else "")


def plan_bump(
    directory: Path,
    request: Request = Request(),  # noqa: B008 (immutable)
    *,
    pkg_version: str | None = None,
    pkgrel: str | None = None,
    progress: Progress | None = None,
) -> Bump:
    """Work out the new files; with no wishes at all, pkgrel goes up. Downloads are not kept."""
    _check_spelling(pkg_version, pkgrel)
    if not (directory / PKGBUILD).exists():
        raise PkgtoolsError(f"{directory} has no {PKGBUILD}", hint="name the package's folder")
    path = inside(directory, PKGBUILD)
    before = Draft(directory, read_bytes(path))
    moved = _with_version(before, pkg_version, None)
    is_new_release = moved.read().string("pkgver") != before.read().string("pkgver")
    changes, toolchain, warnings = _retarget(directory, request)
    has_wishes = request != Request() or pkg_version is not None
    if pkgrel is None and is_new_release:
        pkgrel = "1"
    elif pkgrel is None and (changes or moved != before or not has_wishes):
        pkgrel = _next_pkgrel(before)

    rendered = is_rendered(directory)
    if rendered:
        changes = _by_path(rerender(directory, _for_arch(request), pkg_version=pkg_version, pkgrel=pkgrel))
    draft = _with_version(_draft_of(changes, before), pkg_version, pkgrel)
    _check_rise(before, draft)

    pending = {path: change.new for path, change in changes.items()}
    checksums = Checksums(before, new_release=pkg_version is not None, pending=pending, progress=progress)
    draft = checksums.update(draft)
    if rendered and (sums := _sha256_by_url(draft)):
        # The recipe has to learn them too, or the next render would undo them.
        again = rerender(
            directory, _for_arch(request), pkg_version=pkg_version, pkgrel=pkgrel, checksums=sums
        )
        changes = _by_path(again)
        draft = checksums.update(_with_version(_draft_of(changes, before), pkg_version, pkgrel))
    warnings += checksums.warnings + (_cautions(before, draft) if is_new_release else [])

    changes[path] = FileChange(path, before.content, draft.content)
    problem = _refresh_srcinfo(draft, changes)
    return Bump(
        _version(before),
        _version(draft),
        toolchain,
        tuple(change for change in changes.values() if change.new != change.old),
        tuple(source.filename for source in _sources(draft) if source.is_local),
        not problem,
        tuple(warnings + [problem] * bool(problem)),
    )


def _check_spelling(pkg_version: str | None, pkgrel: str | None) -> None:
    if pkg_version is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+~-]{0,200}", pkg_version):
        raise PkgtoolsError(
            f"'{pkg_version}' is not a version",
            hint="use letters, digits and . _ + ~; an epoch is set in the PKGBUILD itself",
        )
    if pkgrel is not None and not re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]{1,9})?", pkgrel):
        raise PkgtoolsError(f"'{pkgrel}' is not a pkgrel", hint="give a whole number, such as 2")


def _for_arch(request: Request) -> Request:
    return replace(request, distro=request.distro or "arch")


def _retarget(directory: Path, request: Request) -> tuple[Changes, str, list[str]]:
    if request == Request():
        return {}, "", []
    retarget = plan_retarget(directory, _for_arch(request), load_matrix())
    warnings = [*retarget.warnings, *(f"{span.file}:{span.line}: {reason}" for span, reason in retarget.left)]
    return _by_path(retarget.changes), " and ".join(f"{m.part} {m.new}" for m in retarget.moves), warnings


def _by_path(changes: Iterable[FileChange]) -> Changes:
    return {change.path.resolve(): change for change in changes}


def _draft_of(changes: Changes, before: Draft) -> Draft:
    change = changes.get(inside(before.directory, PKGBUILD))
    return Draft(before.directory, change.new) if change else before


def _with_version(draft: Draft, pkg_version: str | None, pkgrel: str | None) -> Draft:
    draft = with_value(draft, "pkgver", pkg_version) if pkg_version else draft
    return with_value(draft, "pkgrel", pkgrel) if pkgrel else draft


def _next_pkgrel(draft: Draft) -> str:
    pkgrel = draft.read().string("pkgrel")
    if not re.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?", pkgrel):
        raise PkgtoolsError(f"the {PKGBUILD}'s pkgrel, '{pkgrel}', is no number", hint="write pkgrel=1 in it")
    return str(int(pkgrel.partition(".")[0]) + 1)


def _version(draft: Draft) -> str:
    return Section("", {name: draft.read().string(name) for name in ("epoch", "pkgver", "pkgrel")}).version


def _check_rise(before: Draft, after: Draft) -> None:
    if compare(_version(after), _version(before)) < 0:
        raise PkgtoolsError(
            f"{_version(after)} is older than {_version(before)}, so pacman would not offer it",
            hint="to go back on purpose, raise epoch and lower pkgver by hand, then bump",
        )


def _sources(draft: Draft) -> list[Source]:
    arrays = (draft.read(arch).strings("source" + suffix) for arch, suffix in source_arrays(draft.read()))
    return list(dict.fromkeys(Source(entry) for array in arrays for entry in array))


def _sha256_by_url(draft: Draft) -> Mapping[str, str]:
    pairs = zip(map(Source, draft.read().strings("source")), draft.read().strings(DEFAULT_KIND), strict=False)
    return {
        source.location: sha256 for source, sha256 in pairs if source.needs_checksum and not source.is_local
    }


def _cautions(before: Draft, after: Draft) -> list[str]:
    if after.read().has_function("pkgver"):
        return ["this PKGBUILD has a pkgver() function, so the next build sets pkgver again"]
    old, new = ({s.location for s in _sources(draft) if not s.is_local} for draft in (before, after))
    if new and old == new:
        return ["no source changed with the version; a commit or an address may be pinned in the PKGBUILD"]
    return []


def _refresh_srcinfo(draft: Draft, changes: Changes) -> str:
    """Add the new .SRCINFO to `changes`, or say why it cannot be made."""
    path = inside(draft.directory, SRCINFO)
    try:
        text = srcinfo_text(draft.text, draft.directory)
    except UnknownValueError as problem:
        changes.pop(path, None)
        return f"{SRCINFO} is not refreshed ({problem.message}); run: pkgtools aur srcinfo --makepkg --write"
    changes[path] = FileChange(path, read_bytes(path) if path.exists() else None, text.encode())
    return ""
