"""Symbol names: what they say about a function, and how people read them."""

import ctypes
import re
from functools import cache

_ISA_WORD = re.compile(
    r"(?i:s?sse_?[234]|vnni|clmul|aes_?ni|sha_?(?:ni|ext)|gfni|popcnt|rdrand|rdseed"
    r"|x86[_-](?:64[_-])?v[234]|nehalem"
    r"|haswell|broadwell|skylake|(?:ice|cascade|cooper|cannon|tiger|alder)_?lake|sapphire|sandy_?bridge"
    r"|bulldozer|piledriver|steamroller|excavator|znver|[yz]mm|ifma|vbmi)"
    r"|(?<![a-z])(?:sse|fma|bmi|amx|adx|xop|f16c|skx|knl|icl|spr|hsw|zen|vaes|evex|mulx)(?![a-z])"
    r"|(?<![A-Z])(?:SSE|FMA|BMI|AMX|ADX|XOP|F16C|SKX|KNL|ICL|SPR|ZEN)(?![A-Z])"
    r"|\.arch_|^_ZGV[b-e][NM]"
)
# What other libraries offer for asking about the CPU: glibc, libgcc, cpuinfo, OpenSSL, PyTorch, FFmpeg, SDL...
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
    return "avx" in symbol.lower() or bool(_ISA_WORD.search(symbol))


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
