"""Recognising a toolchain, and its version, in a path, a command or a package name."""

import re
from functools import lru_cache
from typing import NamedTuple

_LLVM_TOOL = (
    r"(?:lib)?(?:clang(?:\+\+|d|1)?|llvm|LLVM|llvmspirvlib|flang|mlir|polly|bolt|lld|lldb|llc|lli|opt)"
    r"|lib(?:omp5?|c\+\+(?:abi)?1?|unwind|clc|fuzzer|offload)"
    r"|ld\.lld|wasm-ld|scan-build|FileCheck|(?:rocm|amd)-device-libs"
)
_GCC_TOOL = r"gcc|g\+\+|cc(?=-)|c\+\+(?=-)|cpp|gfortran|gcov|gdc|gnat|gccgo|libstdc\+\+|libgcc"
_DIGIT = re.compile(r"\d")
_START = r"(?<![a-z0-9+.])"
_END = r"(?![a-z0-9]|\.[a-z0-9])"
_PATTERNS = tuple(
    (tool, re.compile(pattern))
    for tool, pattern in (
        ("llvm", rf"{_START}(?:{_LLVM_TOOL})(?:-[a-z]+){{0,3}}-(\d\d?(?:\.0)?){_END}"),
        ("llvm", rf"{_START}(?:llvm|clang|lld|libllvm|libclang-cpp|compiler-rt)(\d\d){_END}"),
        ("llvm", r"/(?:clang|llvm)/(\d\d?)(?:\.\d+\.\d+)?(?=/|$)"),
        ("llvm", r"/lib(?:LLVM|clang(?:-cpp)?)(?:-|\.so\.)(\d\d)(?=\.|$)"),
        ("gcc", rf"{_START}(?:{_GCC_TOOL})(?:-(?:ar|nm|ranlib))?-?(\d\d?(?:\.\d)?){_END}"),
        ("gcc", r"/(?:gcc(?:-cross)?/[^/]+|c\+\+)/(\d\d?)(?:\.\d+\.\d+)?(?=/|$)"),
        ("cuda", rf"{_START}cuda(?:-toolkit|-nvcc|-compiler)?-?(\d\d[.-]\d|\d\d)(?:\.\d+)?{_END}"),
        ("rocm", rf"{_START}rocm(?:-|/core-)(\d\d?\.\d\d?(?:\.\d+)?){_END}"),
    )
)
_TOOLCHAIN_PATH = re.compile(
    r"^/opt/(?:rocm|cuda|intel/oneapi)(?:[-/\d]|$)|^/usr/(?:local|lib)/(?:cuda|nvidia-cuda-toolkit)(?:[-/]|$)"
    r"|/amdgcn(?:/|$)|^/usr/lib(?:32|64)?/(?:llvm|clang)(?![a-z])"
)
_GPU_COMPILERS = {
    "hipcc": "rocm",
    "hipconfig": "rocm",
    "amdclang": "rocm",
    "amdclang++": "rocm",
    "amdflang": "rocm",
    "nvcc": "cuda",
    "cuda-gcc": "cuda",
    "cuda-g++": "cuda",
    "icpx": "xpu",
}
_COMPILER = re.compile(
    r"(?:.+-)?(?:cc|c\+\+|gcc|g\+\+|gfortran|clang|clang\+\+|flang|ld|ld\.lld|icx|mpicc|mpicxx)(?:-[\d.]+)?"
)
_VERSIONED_RUNTIME = re.compile(r"(?:^|/)(?:(?:python|ruby|lua|php|tclsh|guile-|go-)\d+\.\d+|java-\d+-)")
_VERSIONED_COMMAND = re.compile(r"(?:^|/bin/)[^/]*[a-z+]-\d\d?(?:\.\d+)?$")


class VersionMark(NamedTuple):
    """A toolchain's version, and where its digits stand in the text."""

    tool: str  # "llvm", "gcc", "cuda" or "rocm"
    version: str
    start: int
    end: int


@lru_cache(maxsize=4096)
def version_marks(text: str) -> tuple[VersionMark, ...]:
    if not _DIGIT.search(text):
        return ()
    marks = {
        match.start(1): VersionMark(tool, match[1], *match.span(1))
        for tool, pattern in reversed(_PATTERNS)  # so that the first one to match counts
        for match in pattern.finditer(text)
    }
    return tuple(marks[start] for start in sorted(marks))


def version_of(tool: str, text: str) -> str | None:
    return next((mark.version for mark in version_marks(text) if mark.tool == tool), None)


def with_version(text: str, old: VersionMark, new: str) -> str:
    """The text with every mention of that toolchain version replaced."""
    for mark in reversed(version_marks(text)):
        if mark[:2] == old[:2]:
            text = text[: mark.start] + new + text[mark.end :]
    return text


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def gpu_backend_of(command: str) -> str | None:
    return _GPU_COMPILERS.get(base_name(command))


@lru_cache(maxsize=4096)
def is_compiler(command: str) -> bool:
    name = base_name(command)
    return name in _GPU_COMPILERS or bool(_COMPILER.fullmatch(name))


@lru_cache(maxsize=4096)
def is_toolchain(text: str) -> bool:
    """Whether a path or command is part of LLVM, a versioned gcc, ROCm, CUDA or oneAPI."""
    return bool(gpu_backend_of(text) or _TOOLCHAIN_PATH.search(text) or version_marks(text))


def is_versioned(text: str) -> bool:
    """Whether a path or command names one version of a tool, as python3.13 and clang-19 do."""
    return bool(_VERSIONED_RUNTIME.search(text) or _VERSIONED_COMMAND.search(text) or version_marks(text))
