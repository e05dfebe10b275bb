"""Symbol names: what they say about a function, and how people read them."""

import ctypes
import re
from functools import cache

# Long words may stand anywhere in a name. Short ones must stand alone: "assert" is not about SSE.
_LONG_ISA_WORDS = re.findall(
    r"\S+",
    """avx sse2 sse3 sse4 vnni clmul aesni aes_ni hwaes shani sha_ni shaext gfni popcnt rdrand rdseed f16c
    ifma vbmi x86_64_v x86_v2 x86_v3 x86_v4 .arch_ nehalem sandybridge haswell broadwell skylake icelake
    cascadelake cooperlake cannonlake tigerlake alderlake sapphirerapids bulldozer piledriver steamroller
    excavator znver""",
)
_SHORT_ISA_WORDS = frozenset(
    re.findall(r"\S+", "sse fma bmi amx adx xop skx knl icl spr hsw zen vaes evex mulx ymm zmm")
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_VECTOR_ABI = re.compile(r"_ZGV[b-e][NM]")
# How to ask other libraries about the CPU: glibc, libgcc, cpuinfo, OpenSSL, PyTorch, FFmpeg, SDL and so on.
_CPU_QUERY = re.compile(
    r"cpu_?(?:id|info|model|feature|flag|cap|support|ha[sv]|is|detect|indicator|type|level|arch|isa)"
    r"|(?:detect|check|query)_?(?:cpu|isa|simd)|ia32cap|hwcap|^getauxval$|^_rtld_global_ro$|supported_?targets"
    r"|(?:has|have|supports?|use|can|is)_?(?:x86_)?(?:avx|s?sse\d|simd|fma|bmi)|(?:avx\w*|simd)_?(?:support|avail|level)",
    re.IGNORECASE,
)
_NO_RETURN = re.compile(
    r"abort|_?exit|_Exit|quick_exit|v?errx?|_*(?:sig)?longjmp(?:_chk)?|__assert_fail|__stack_chk_fail|_Unwind_Resume"
    r"|__cxa_(?:re)?throw\w*|_ZSt\d+__throw_\w+|_ZSt9terminatev|_ZN3c106detail\d+torch\w+Fail\w+"
)
_OPERATOR = re.compile(r"(operator(?:<=>|<<=?|>>=?|<=?|>=?|->\*?|\(\))|\(anonymous namespace\)|[<>()])")
_MAX_MANGLED = 4096


def names_an_isa(symbol: str) -> bool:
    """Whether its author marked the function as being for certain CPUs."""
    lower = symbol.lower()
    if any(word in lower for word in _LONG_ISA_WORDS) or _VECTOR_ABI.match(symbol):
        return True
    return not _SHORT_ISA_WORDS.isdisjoint(map(str.lower, _WORD.findall(symbol)))


def asks_about_the_cpu(symbol: str) -> bool:
    return bool(_CPU_QUERY.search(symbol))


def never_returns(symbol: str) -> bool:
    return bool(_NO_RETURN.fullmatch(symbol))


def is_template(symbol: str) -> bool:
    return symbol.startswith("_Z") and "I" in symbol and "<" in demangle(symbol).partition("(")[0]


def demangle(symbol: str) -> str:
    """The C++ name, by the C++ runtime's own demangler; the symbol itself where that fails."""
    runtime = _cxx_runtime()
    if runtime is None or not symbol.startswith("_Z") or len(symbol) > _MAX_MANGLED:
        return symbol
    name, at, version = symbol.partition("@")
    pointer = runtime["__cxa_demangle"](name.encode(), None, None, None)
    if not pointer:
        return symbol
    text = ctypes.string_at(pointer).decode(errors="replace")
    runtime["free"](ctypes.c_void_p(pointer))
    return text + at + version


def shorten(name: str, limit: int = 100) -> str:
    """A long C++ name without its template arguments and parameters."""
    if len(name) <= limit:
        return name
    kept, depth = [], 0
    for token in _OPERATOR.split(name):
        if token in (">", ")") and depth:
            depth -= 1
        if not depth:
            kept.append(token + "..." if token in ("<", "(") else token)
        if token in ("<", "("):
            depth += 1
    return "".join(kept)


@cache
def _cxx_runtime() -> dict[str, "ctypes._NamedFuncPointer"] | None:
    for name in ("libstdc++.so.6", "libc++abi.so.1", "libc++abi.dylib"):
        try:
            library = ctypes.CDLL(name)
            functions = {function: library[function] for function in ("__cxa_demangle", "free")}
        except (OSError, AttributeError):
            continue
        functions["__cxa_demangle"].restype = ctypes.c_void_p
        return functions
    return None
