import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from iced_x86 import Decoder

from pkgtools.audit.baseline import LEVELS, parse_baseline
from pkgtools.audit.x86 import names
from pkgtools.audit.x86.isa import isa_for
from pkgtools.core.errors import PkgtoolsError
from tests.support import call, needs

CPUINFO = "processor\t: 0\nflags\t\t: fpu sse sse2 pni ssse3 avx avx2 abm\nvmx flags\t: ept\n\n"


@pytest.mark.parametrize(
    ("code", "level", "extension"),
    [
        ("62 f1 f7 08 7b 47 03", "x86-64-v4", "AVX512F"),
        ("c5 f8 93 c1", "x86-64-v4", "AVX512F"),
        ("c5 fd fe c1", "x86-64-v3", "AVX2"),
        ("c4 e2 79 f7 c1", "x86-64-v3", "BMI2"),
        ("f3 48 0f bd c1", "x86-64-v3", "LZCNT"),
        ("f3 0f b8 c1", "x86-64-v2", "POPCNT"),
        ("66 0f 3a 22 c0 01", "x86-64-v2", "SSE4.1"),
        ("f3 0f bc c1", "x86-64", None),  # tzcnt
        ("f3 0f 1e fa", "x86-64", None),  # endbr64
    ],
)
def test_the_first_level_that_has_an_instruction(code, level, extension):
    instruction = Decoder(64, bytes.fromhex(code)).decode()
    isas = {name: isa_for(parse_baseline(name).flags) for name in LEVELS}
    assert next(name for name, isa in isas.items() if instruction.code not in isa.hot) == level
    assert extension is None or isas["x86-64"].extension(instruction) == extension


@given(st.integers(0, 2**32), st.sampled_from(["x86-64", "x86-64-v3", "znver2", "sapphirerapids"]))
def test_the_quick_search_misses_nothing_that_the_decoder_finds(seed, baseline):
    isa, random = isa_for(parse_baseline(baseline).flags), np.random.default_rng(seed)
    starts = ["62", "c4", "c5", "8f", "0f", "0f38", "660f38", "66480f3a", "f20f", "f3410f", "66f20f38"]
    slots = [bytes.fromhex(start).ljust(1) + random.bytes(14) for start in starts * 60]
    text = b"".join(slot.ljust(32, b"\x90") for slot in slots)
    data = np.frombuffer(text + bytes(8), np.uint8)
    found = set(isa.candidates(data, len(text), np.flatnonzero(data == 0x0F)) // 32)
    hot = {number for number, slot in enumerate(slots) if Decoder(64, slot).decode().code in isa.hot}
    assert hot <= found


@needs("gcc")
@pytest.mark.parametrize(
    "cpu", [*LEVELS, "nehalem", "haswell", "skylake-avx512", "znver1", "znver2", "znver3"]
)
def test_cpus_have_what_gcc_uses_for_them(cpu):
    macros = call("gcc", f"-march={cpu}", "-dM", "-E", "-", input="").stdout
    flags = parse_baseline(cpu).flags
    spelling = {"BMI": "bmi1", "LZCNT": "abm", "SHA": "sha_ni", "RDRND": "rdrand", "PCLMUL": "pclmulqdq"}
    usual = [
        "SSE3",
        "SSE4_2",
        "SSE4A",
        "POPCNT",
        "AVX",
        "AVX2",
        "FMA",
        "BMI2",
        "ADX",
        "AVX512F",
        "VAES",
        "MOVBE",
    ]
    for macro in [*spelling, *usual]:
        assert (f"__{macro}__" in macros) == (spelling.get(macro, macro.lower()) in flags), macro


@pytest.mark.parametrize("text", ["x86-64-v3", "X86_64_V3", " v3 ", "-march=x86-64-v3"])
def test_spellings(text):
    assert parse_baseline(text).name == "x86-64-v3"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cpuinfo_gives_what_all_cores_have(tmp_path, encoding):
    text = CPUINFO + CPUINFO.replace(" avx2", "")
    (tmp_path / "cpuinfo").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    flags = parse_baseline(str(tmp_path / "cpuinfo")).flags
    assert {"sse3", "avx", "popcnt"} <= flags
    assert "avx2" not in flags


@pytest.mark.parametrize(
    ("text", "complaint"),
    [("haswel", "haswell"), ("neoverse_n1", "x86-64 CPU"), ("", "x86-64"), (__file__, "flags")],
)
def test_unusable_baselines(text, complaint):
    with pytest.raises(PkgtoolsError, match=complaint):
        parse_baseline(text)


def test_isa_words():
    marked = ["_ZN2at6native6AVX5123addEv", "dgemm_kernel_SKYLAKEX", "__memcpy_evex", "f.arch_x", "crc_sse42"]
    plain = ["assert_message", "_ZN3ska8detailv36rehashEm", "frozen_classes", "submit", "fmax", "sprintf"]
    assert all(map(names.names_an_isa, marked))
    assert not any(map(names.names_an_isa, plain))


def test_long_names_lose_their_arguments():
    name = names.demangle("_ZNSt6vectorIS_IiSaIiEESaIS1_EE7reserveEm")
    assert name.startswith("std::vector<std::vector<int")
    assert names.shorten(name, 20) == "std::vector<...>::reserve(...)"
    assert names.shorten("bool a<int>::operator<(int) const", 5) == "bool a<...>::operator<(...) const"
    assert names.demangle("_Znonsense") == "_Znonsense"
