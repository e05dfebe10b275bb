"""The host gcc and the glibc that a CUDA toolkit can work with."""

import re
from collections.abc import Iterator

from pkgtools.core.findings import Finding, Unchecked
from pkgtools.core.packaging import Certainty
from pkgtools.core.versions import major, within
from pkgtools.distros.settings import Setting
from pkgtools.distros.toolchains import base_name, version_of
from pkgtools.matrix import queries
from pkgtools.matrix.facts import CudaStack, GlibcConflict
from pkgtools.validate.build import Build
from pkgtools.validate.catalogue import GLIBC_CONFLICT, UNSUPPORTED_HOST_COMPILER
from pkgtools.validate.toolkit import Toolkit, default_gcc, find_toolkit, glibc_version

# In the order in which they override each other.
_HOST_COMPILER = (
    "CCBIN",
    "COMPILER_BINDIR",
    "CMAKE_CUDA_HOST_COMPILER",
    "CUDA_HOST_COMPILER",
    "CUDAHOSTCXX",
    "NVCC_CCBIN",
)
_GUARD = re.compile(
    r"^[ \t]*#[ \t]*if[^\n]*?__GNUC__[ \t]*>(=?)[ \t]*(\d{1,3})\b[^\n]*\n\s*#[ \t]*error", re.MULTILINE
)


def check_host_compiler(build: Build) -> Iterator[Finding | Unchecked]:
    if "cuda" not in build.backends or _allows_any_compiler(build):
        return
    toolkit = find_toolkit(build)
    named = next(filter(None, map(build.setting, _HOST_COMPILER)), None)
    # Debian's nvcc finds a gcc that suits it, and Arch's cuda names one in /etc/profile.d.
    picks_its_own = not named and (toolkit.is_debians or _has_unread_profile(build))
    setting = named or build.setting("CXX", "CMAKE_CXX_COMPILER", "CC")
    gcc = _gcc_of(build, setting) if setting else default_gcc(build)
    if build.facts.request.gcc and not (setting and version_of("gcc", setting.value.masked)):
        gcc = build.facts.request.gcc
    elif picks_its_own and not (setting and version_of("gcc", setting.value.masked)):
        return
    limit, source = _gcc_limit(build, toolkit)
    if gcc is None or limit is None or int(major(gcc)) <= limit:
        return
    is_own = setting is not None and setting.span.file in build.packaging.files
    compiler = setting.value.masked if setting else "g++"
    yield UNSUPPORTED_HOST_COMPILER.at(
        (setting.value.span or setting.span) if setting and is_own else toolkit.span,
        compiler,
        f"{_title(toolkit)} accepts gcc up to {limit}, and {compiler} is gcc {gcc}",
        doubtful=picks_its_own or bool(setting and setting.certainty is Certainty.MAYBE),
        notes=(f"the limit is from {source}",),
        hint=f"set {named.name if named else 'CUDAHOSTCXX'} to g++-{limit}, and depend on that gcc",
    )


def check_glibc(build: Build) -> Iterator[Finding | Unchecked]:
    if "cuda" not in build.backends:
        return
    toolkit, glibc = find_toolkit(build), glibc_version(build)
    if toolkit.is_debians or glibc is None:
        return
    conflicts = [c for c in build.facts.matrix.glibc_conflict.values() if within(glibc, c.glibc)]
    path = f"{toolkit.include}/crt/math_functions.h"
    if toolkit.include and (header := build.read(path)) is not None:
        symbols, source = (
            [s for c in conflicts for s in _clashing(header, c)],
            f"{path} declares them without noexcept",
        )
    else:
        symbols = [
            s for c in conflicts if toolkit.version and within(toolkit.version, c.cuda) for s in c.symbols
        ]
        source = "by the matrix, for NVIDIA's unpatched headers"
        state = _state_of_headers(build, toolkit)
        if symbols and state == "unknown":
            yield Unchecked(
                toolkit.span, f"{_title(toolkit)} works with glibc {glibc} only if its headers are patched"
            )
        if state != "vendor":
            return
    if symbols:
        yield GLIBC_CONFLICT.at(
            toolkit.span,
            f"glibc {glibc}",
            f"{_title(toolkit)} and glibc {glibc} disagree on {', '.join(symbols)}, so nvcc compiles nothing",
            notes=(source,),
            hint="use a newer CUDA, or one whose headers are patched for this glibc",
        )


def _title(toolkit: Toolkit) -> str:
    return f"CUDA {toolkit.version}" if toolkit.version else "this CUDA"


def _allows_any_compiler(build: Build) -> bool:
    words = (word.masked for invocation in build.invocations for word in invocation.arguments)
    values = (setting.value.masked for setting in build.settings)
    return any("allow-unsupported-compiler" in text for texts in (words, values) for text in texts)


def _has_unread_profile(build: Build) -> bool:
    return build.has("/etc/profile.d/cuda.sh") and build.read("/etc/profile.d/cuda.sh") is None


def _gcc_of(build: Build, setting: Setting) -> str | None:
    compiler = setting.value.masked.rpartition(" ")[2]
    is_default = (
        compiler in ("gcc", "g++", "cc", "c++", "/usr/bin") or compiler == f"/usr/bin/{base_name(compiler)}"
    )
    if version := version_of("gcc", compiler):
        return version
    return (
        default_gcc(build)
        if is_default and base_name(compiler) in ("gcc", "g++", "cc", "c++", "bin")
        else None
    )


def _gcc_limit(build: Build, toolkit: Toolkit) -> tuple[int | None, str]:
    path = f"{toolkit.include}/crt/host_config.h"
    if toolkit.include and (header := build.read(path)) is not None:
        guard = _GUARD.search(header)
        return (int(guard[2]) - len(guard[1]) if guard else None), path
    limit = queries.gcc_max(build.facts.matrix, toolkit.version) if toolkit.version else None
    return (int(limit) if limit else None), "the matrix"


def _clashing(header: str, conflict: GlibcConflict) -> list[str]:
    """The symbols whose every declaration ends at its parenthesis, where glibc's has noexcept."""
    endings = {
        s: re.findall(rf"\b(?:double|float)\s+{s}\s*\([^()]*\)([^;{{\n]*);", header) for s in conflict.symbols
    }
    return [symbol for symbol, found in endings.items() if found and not "".join(found).strip()]


def _state_of_headers(build: Build, toolkit: Toolkit) -> str:
    matrix, suite = build.facts.matrix, build.facts.suite
    if suite is None or toolkit.version is None:
        return "unknown"
    for vendor in (bool(build.facts.request.vendor_packages), True):
        for stack in queries.stacks(matrix, "cuda", suite, vendor=vendor):
            if (
                isinstance(stack, CudaStack)
                and stack.offers(toolkit.version)
                and stack.glibc_headers != "proven"
            ):
                return stack.glibc_headers
    return "unknown"
