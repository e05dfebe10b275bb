"""Builds and labels the libraries of cases.toml.

As a program, it tries each with every toolchain, or the first N: python -m tests.audit.corpus FOLDER [N]
"""

import hashlib
import itertools
import signal
import sys
import tomllib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from pkgtools.audit.run import audit
from pkgtools.core.findings import Severity
from tests.support import call

CASES = tomllib.loads(Path(__file__).with_name("cases.toml").read_text())
PRELUDE = CASES.pop("prelude")
PROGRAMS = ("g++", "clang++", "strip", "qemu-x86_64")
WIDE = ["-march=skylake-avx512", "-mprefer-vector-width=512"]
TOOLCHAINS = [
    "g++ -O2",
    "clang++ -O0 -fvisibility=hidden",
    "g++ -O0",
    "clang++ -O2",
    "g++ -O3 -fvisibility=hidden -fno-plt -fcf-protection",
    "clang++ -Os -fvisibility=hidden -fno-rtti",
    "g++ -O1 -fvisibility=hidden -fuse-ld=gold",
]
DRIVER = """
#include <dlfcn.h>
int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_LAZY);
  if (!library) return 3;
  ((double (*)(void))dlsym(library, "run"))();
  return 0;
}
"""


class Outcome(NamedTuple):
    case: str
    toolchain: str
    stripped: bool
    faulty: bool
    verdict: str  # "error", "warning" or "clean"


def build(folder, case, toolchain="g++ -O2", link=("-shared",)):
    """The library. One that is in `folder` already is not built again."""
    compiler, *flags = toolchain.split()
    key = hashlib.sha256(repr((PRELUDE, case, toolchain, link)).encode()).hexdigest()[:12]
    library = folder / f"lib{key}.so"
    if not library.exists():
        objects = [folder / f"{key}-{number}.o" for number in range(len(case["units"]))]
        for unit, output in zip(case["units"], objects, strict=True):
            wide = WIDE if unit.startswith("//wide") else []
            source = f"{PRELUDE}{case.get('header', '')}\n{unit}\n"
            call(compiler, "-fPIC", *flags, *wide, "-w", "-c", "-xc++", "-", "-o", output, input=source)
        call(compiler, *link, *flags, *objects, "-o", library)
    return library


def stripped(library):
    copy = library.with_suffix(".stripped")
    if not copy.exists():
        call("strip", "-o", copy, library)
    return copy


def dies_on_haswell(library):
    driver, label = library.with_name("driver"), library.with_suffix(".status")
    if not driver.exists():
        call("g++", "-xc", "-", "-o", driver, "-ldl", input=DRIVER)
    if not label.exists():
        command = 'ulimit -c 0; exec qemu-x86_64 -cpu Haswell "$@"'
        label.write_text(
            str(call("sh", "-c", command, "sh", driver, library, check=False, timeout=300).returncode)
        )
    status = int(label.read_text())
    assert status in (0, -signal.SIGILL), f"{library} ended with {status}"
    return status != 0


def outcomes(folder, name, toolchain):
    library = build(folder, CASES[name], toolchain)
    faulty = dies_on_haswell(library)
    for path in (library, stripped(library)):
        result = audit([path], "x86-64-v3")
        assert result.coverage.above_baseline, f"{name} has no AVX-512 with {toolchain}"
        verdict = next(
            (str(x) for x in (Severity.ERROR, Severity.WARNING) if result.report.count(x)), "clean"
        )
        yield Outcome(name, toolchain, path != library, faulty, verdict)


def score(results):
    """The shares of faulty libraries that are flagged and that are errors, and the false alarms."""
    verdicts = Counter(result.verdict for result in results if result.faulty)
    total = verdicts.total() or 1
    alarms = [x for x in results if not x.faulty and x.verdict != "clean" and "guard" not in CASES[x.case]]
    return (verdicts["error"] + verdicts["warning"]) / total, verdicts["error"] / total, alarms


def main(folder, count=None):
    Path(folder).mkdir(parents=True, exist_ok=True)
    pairs = itertools.product(CASES, TOOLCHAINS[: count and int(count)])
    results = [result for name, toolchain in pairs for result in outcomes(Path(folder), name, toolchain)]
    flagged, errors, alarms = score(results)
    for result in alarms + [x for x in results if x.faulty and x.verdict != "error"]:
        label = "faulty" if result.faulty else "sound"
        print(
            f"{label} {result.case}: {result.verdict} with {result.toolchain}{', stripped' * result.stripped}"
        )
    faulty = sum(result.faulty for result in results)
    print(f"{faulty} faulty libraries: {flagged:.1%} flagged, {errors:.1%} as errors")
    print(f"{len(results) - faulty} sound libraries: {len(alarms)} false alarms")
    return 0 if flagged >= 0.85 and errors >= 0.70 and not alarms else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
