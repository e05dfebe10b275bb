"""Each path and command that the build reads, against the root."""

import re
from collections.abc import Iterator
from dataclasses import replace

from pkgtools.core.edits import Edit
from pkgtools.core.findings import Finding, Severity, Unchecked
from pkgtools.core.packaging import Certainty, PathUse, Role
from pkgtools.core.root import Lookup, Presence
from pkgtools.core.values import HOLE, Span
from pkgtools.distros.detect import dependencies_of_any_build
from pkgtools.distros.roles.values import names_the_compiler
from pkgtools.distros.toolchains import version_marks
from pkgtools.roots.build_root import BuildRoot
from pkgtools.validate.build import Build
from pkgtools.validate.catalogue import INDIRECT_DEPENDENCY, MISSING_PATH
from pkgtools.validate.everyday import is_everyday, is_left_out
from pkgtools.validate.llvm import expected_llvm, retarget_hint
from pkgtools.validate.lookups import is_bitcode_directory, look_up
from pkgtools.validate.stale import alternatives, place_of, version_edits, version_origin, written_span


def check_paths(build: Build) -> Iterator[Finding | Unchecked]:
    probed = {use.value.masked for use in build.packaging.path_uses if use.role is Role.PROBED}
    seen = set()
    for use in build.inputs:
        text = use.value.masked
        is_guarded = use.certainty is Certainty.MAYBE and any(f"{text}/".startswith(f"{p}/") for p in probed)
        key = (text, use.value.span, use.span, use.tolerant, use.certainty, is_bitcode_directory(use))
        if not is_guarded and key not in seen:
            seen.add(key)
            yield from _check(build, use)


def _check(build: Build, use: PathUse) -> Iterator[Finding | Unchecked]:
    text, root = use.value.masked, build.root
    if unknown := use.value.first_unknown:
        subject = (use.via or "the command") if text == HOLE else text.replace(HOLE, "...")
        yield Unchecked(_own_place(build, use.span, unknown.span), f"{subject}: {unknown.reason}")
    elif is_everyday(use) and (root is None or not root.has_database):
        return
    elif root is None:
        yield Unchecked(use.span, f"{text}: there is no root to look in")
    else:
        lookup = look_up(build, root, use, text)
        if lookup.presence is Presence.PRESENT:
            yield from _indirect(build, root, use, lookup)
        elif lookup.presence is Presence.UNKNOWN:
            yield Unchecked(use.span, f"{text}: {lookup.reason}")
        elif reason := _hidden_source(build, use):
            yield Unchecked(use.span, f"{text}: {reason}")
        elif not is_left_out(build, use, lookup):
            yield _missing(build, root, use, lookup)


def _own_place(build: Build, *spans: Span | None) -> Span:
    return next((s for s in spans if s and s.file in build.packaging.files), build.whole_file)


def _hidden_source(build: Build, use: PathUse) -> str:
    """Why a command that no package installs may be there all the same."""
    if not use.is_command or version_marks(use.value.masked):
        return ""
    for invocation in build.invocations:
        script = invocation.arguments[0].masked if invocation.arguments else ""
        is_sourced = invocation.program in (".", "source") and not script.endswith((".mk", ".make"))
        if is_sourced or invocation.program == "eval":
            return f"line {invocation.command.span.line} runs shell code that may provide it"
    for setting in build.settings:
        entries = setting.value.masked.split(":") if setting.name == "PATH" else []
        own = [
            entry
            for entry in entries
            if HOLE in entry or not entry.startswith(("/usr", "/opt", "/bin", "/sbin"))
        ]
        if own and own != [HOLE]:
            return "PATH has a directory that only the build fills"
    return ""


def _missing(build: Build, root: BuildRoot, use: PathUse, lookup: Lookup) -> Finding:
    text = use.value.masked
    marks = version_marks(text)
    span = _own_place(
        build, place_of(use, marks[0].start if marks else _first_missing(build, text)), use.span
    )
    llvm = expected_llvm(build) if is_bitcode_directory(use) or any(m.tool == "llvm" for m in marks) else None
    found = alternatives(build, root, use, llvm.version if llvm else None)
    notes = [f"{_names(a.packages) or 'the chroot'} has {a.text}" for a in found[:3]]
    if llvm and notes and found[0].version == llvm.version:
        notes[0] = f"{llvm.reason}; {notes[0]}"
    hint = ""
    if lookup.presence is Presence.NOT_INSTALLED and lookup.packages:
        notes.append(f"it is in {_names(lookup.packages)}, which the build dependencies do not install")
        hint = f"add {lookup.packages[0]} to the build dependencies"
    notes += [lookup.reason] if lookup.reason else []
    notes += version_origin(build, use, marks[0], span) if marks else ()
    edits: tuple[Edit, ...] = ()
    if len(found) == 1 and found[0].version:
        stale = next(mark for mark in marks if mark.version != found[0].version)
        edits = version_edits(build, root, use, stale, found[0].version)
        hint = retarget_hint(build, stale.tool, found[0].version)
    elif found and not hint:
        hint = f"use {found[0].text}"
    is_hollow = is_bitcode_directory(use) and root.lookup(text).presence is Presence.PRESENT
    finding = MISSING_PATH.at(
        span,
        text,
        f"{text} holds no ocml.bc in the chroot" if is_hollow else f"{text} is not in the chroot",
        doubtful=build.may_survive_without(use),
        notes=tuple(notes),
        hint=hint or "correct it, or add the package that has it to the build dependencies",
        edits=edits,
    )
    if other := _wanted_elsewhere(build, use, lookup):
        note = f"{other} is needed for other architectures or profiles only, so this build should not run it"
        return replace(finding, severity=Severity.NOTE, notes=(note,), hint="", edits=())
    return finding


def _first_missing(build: Build, path: str) -> int:
    ends = [match.end() for match in re.finditer(r"/[^/]+", path)]
    return next((end - 1 for end in ends if not build.has(path[:end])), 0)


def _wanted_elsewhere(build: Build, use: PathUse, lookup: Lookup) -> str | None:
    """The dependency, left out of this build, that an optional tool such as LLC=llc-21 belongs to."""
    is_run = any(invocation.head == use.value for invocation in build.invocations)
    is_optional_tool = use.is_command or "/bin/" in use.value.masked
    if is_run or not is_optional_tool or names_the_compiler(use.via):
        return None
    versions = {mark[:2] for mark in version_marks(use.value.masked)}
    active = {relation.name for relation in build.relations}
    for name in dependencies_of_any_build(build.packaging):
        if name not in active and (
            name in lookup.packages or versions & {m[:2] for m in version_marks(name)}
        ):
            return name
    return None


def _indirect(build: Build, root: BuildRoot, use: PathUse, lookup: Lookup) -> Iterator[Finding]:
    text = use.value.masked
    marks = version_marks(text)
    if not (lookup.packages and marks and written_span(build, use.value, marks[0])):
        return
    direct = {relation.name for relation in build.relations}
    direct |= {package.name for name in direct if (package := root.installed(name))}
    pinned = {mark[:2] for name in direct for mark in version_marks(name)}
    holder = lookup.packages[0]
    # A holder with no version in its name, such as Arch's rocm-llvm, would be no firmer as a dependency.
    if direct.intersection(lookup.packages) or marks[0][:2] in pinned or not version_marks(holder):
        return
    bringer = next((name for name in root.why(holder) if name != holder), "another package")
    yield INDIRECT_DEPENDENCY.at(
        _own_place(build, place_of(use, marks[0].start), use.span),
        text,
        f"{text} is there only because {bringer} depends on {holder} today",
        hint=f"add {holder} to the build dependencies",
    )


def _names(packages: tuple[str, ...]) -> str:
    return " or ".join(packages[:3])
