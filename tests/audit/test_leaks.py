import shutil
import sys
from pathlib import Path

import numpy
import pytest

from pkgtools.audit.run import audit
from pkgtools.core.findings import Severity
from tests.audit import corpus
from tests.support import call, needs

pytestmark = needs(*corpus.PROGRAMS)

V3 = ("--baseline", "x86-64-v3")


def test_libraries_labelled_by_qemu(built):
    """Each case gets one toolchain here, and all of them in e2e/audit-corpus.sh."""
    results = [
        result
        for number, name in enumerate(corpus.CASES)
        for result in corpus.outcomes(built, name, corpus.TOOLCHAINS[number % len(corpus.TOOLCHAINS)])
    ]
    flagged, errors, alarms = corpus.score(results)
    assert sum(result.faulty for result in results) >= 40
    assert not [result for result in results if result.faulty and result.case.startswith("sound")]
    assert alarms == []
    assert flagged >= 0.85
    assert errors >= 0.70


def test_a_finding_explains_the_leak(audit_json, leaky):
    (finding,) = audit_json(leaky, *V3)["findings"]
    assert (finding["rule"], finding["severity"]) == ("cpu-leak", "error")
    assert finding["subject"] == "load_factor(unsigned long)"
    assert "vcvtusi2sd (AVX512F)" in finding["message"]
    _, chain, cause = finding["notes"]
    assert chain.startswith("reached at load time: .init_array -> _GLOBAL__sub_I")
    assert chain.endswith("Table::Table() -> load_factor(unsigned long)")
    assert "linker" in cause
    assert "inline" in finding["hint"]


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ("global-flags-scalar", "global flags"),
        ("initialiser-in-wide-file", "static initialiser"),
        ("link-order-without-dispatch", "linker"),
    ],
)
def test_likely_cause(audit_json, built, case, cause):
    finding = audit_json(corpus.build(built, corpus.CASES[case]), *V3)["findings"][0]
    assert any(note.startswith("likely cause") and cause in note for note in finding["notes"])


def test_a_stripped_function_is_named_by_its_address(audit_json, built):
    library = corpus.build(built, corpus.CASES["link-order-at-load"], "g++ -O2 -fvisibility=hidden")
    line = next(line for line in call("nm", library).stdout.splitlines() if "load_factor" in line)
    (finding,) = audit_json(corpus.stripped(library), *V3)["findings"]
    assert finding["subject"] == f"function at {int(line.split()[0], 16):#x}"


@pytest.mark.parametrize(
    ("toolchain", "link"),
    [
        ("g++ -O2", ("-pie",)),
        ("g++ -O2 -fno-PIC", ("-no-pie",)),
        ("g++ -O2", ("-static",)),
        ("g++ -O2", ("-shared", "-Wl,-z,pack-relative-relocs")),
        ("g++ -O2 -fvisibility=hidden -fno-exceptions -fno-asynchronous-unwind-tables", ("-shared",)),
    ],
)
@pytest.mark.parametrize(("case", "leaks"), [("link-order-in-fallback", 1), ("sound-pointer-at-load", 0)])
def test_other_ways_to_link(built, case, leaks, toolchain, link):
    main = [] if "-shared" in link else ["API double run(); int main() { return run() < 0; }"]
    units = [*corpus.CASES[case]["units"], *main]
    program = corpus.stripped(corpus.build(built, {"units": units}, toolchain, link))
    report = audit([program], "x86-64-v3").report
    assert [finding.severity for finding in report.findings] == [Severity.ERROR] * leaks


def test_without_section_headers(audit_json, leaky, tmp_path):
    data = bytearray(leaky.read_bytes())
    data[0x28:0x30], data[0x3C:0x40] = bytes(8), bytes(4)
    (tmp_path / "bare.so").write_bytes(data)
    assert [x["subject"] for x in audit_json("bare.so", *V3)["findings"]] == ["load_factor(unsigned long)"]


@pytest.mark.parametrize(
    ("baseline", "leaks"), [("znver2", 1), ("znver4", 0), ("x86-64-v4", 0), ("x86-64", 1)]
)
def test_the_baseline_decides(audit_json, leaky, baseline, leaks):
    assert len(audit_json(leaky, "--baseline", baseline)["findings"]) == leaks


def test_glibc_checks_the_level_of_a_hwcaps_folder(audit_json, leaky, tmp_path):
    for level in ("x86-64-v3", "x86-64-v4"):
        (tmp_path / "glibc-hwcaps" / level).mkdir(parents=True)
        shutil.copy(leaky, tmp_path / "glibc-hwcaps" / level / "libx.so")
    assert [x["file"] for x in audit_json(".")["findings"]] == ["glibc-hwcaps/x86-64-v3/libx.so"]


def test_a_clean_result_promises_no_more_than_it_knows(pkgtools, sound):
    result = pkgtools("audit", sound, *V3)
    assert result.exit_code == 0
    assert "no leak found" in result.stdout
    assert "% of" in result.stdout
    assert "will run" not in result.output


def test_many_leaks_are_counted_not_listed(audit_json, built):
    functions = "".join(f"API double f{n}(u64 n) {{ return SCALAR(n + {n}); }}" for n in range(30))
    document = audit_json(corpus.build(built, {"units": [f"//wide\n{functions}"]}), *V3)
    assert len(document["findings"]) == 21
    assert document["findings"][-1]["message"].startswith("10 more functions")
    assert document["coverage"]["leaks"] == 30


def test_kernels_that_callers_must_guard_are_unchecked(audit_json, built):
    library = corpus.build(built, {"units": ["API WIDE double sum_avx512(u64 n) { return SCALAR(n); }"]})
    document = audit_json(library, *V3)
    assert document["findings"] == []
    assert "leaves the CPU check to its callers" in document["unchecked"][0]["reason"]


def test_released_libraries_that_dispatch():
    package = Path(numpy.__file__).parent
    system = [
        Path("/usr/lib/x86_64-linux-gnu", name) for name in ("libc.so.6", "libm.so.6", "libcrypto.so.3")
    ]
    paths = [
        *package.glob("_core/_multiarray_umath*.so"),
        *package.parent.glob("numpy.libs/*openblas*"),
        *system,
    ]
    result = audit([path for path in paths if path.exists()] or [Path(sys.executable)], "x86-64-v3")
    assert result.coverage.above_baseline > 100
    assert result.report.findings == ()


@pytest.mark.parametrize(
    ("case", "toolchain"), [("sound-static-instances", "g++ -O0"), ("sound-refusal", "g++ -O3 -fno-plt")]
)
def test_dispatch_is_seen_through_a_constructor_and_the_got(built, case, toolchain):
    assert [(x.faulty, x.verdict) for x in corpus.outcomes(built, case, toolchain)] == [(False, "clean")] * 2
