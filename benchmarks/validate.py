"""`pkgtools validate` against apt and apt-file, on Debian sid.

    python benchmarks/validate.py WORK_DIRECTORY [FOLDER...]

The first folder is the one package, and all of them together are the fifty. With none, it takes the control
files of fifty sources that use LLVM, ROCm or CUDA, with a debian/rules that names toolchain paths.
Exit status 1 means that a target was missed.
"""

import argparse
import compileall
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from private_apt import PrivateApt

import pkgtools
from pkgtools.roots.apt.choose import machine_mirror

SEARCHED = "/usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode/ocml.bc"
RULES = """#!/usr/bin/make -f
include /usr/share/dpkg/architecture.mk
LLVM = {llvm}
export CC = clang-$(LLVM)
export HIP_DEVICE_LIB_PATH = /usr/lib/llvm-$(LLVM)/lib/clang/$(LLVM)/amdgcn/bitcode

%:
\tdh $@

override_dh_auto_configure:
\tdh_auto_configure -- -DCMAKE_CXX_COMPILER=/usr/bin/clang++-$(LLVM) \\
\t\t-DLLVM_DIR=/usr/lib/llvm-$(LLVM)/lib/cmake/llvm -DDATA_ROOT=/usr/include/{name}
"""


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.3f} s, {self.cpu:.3f} s of CPU, {self.megabytes:.0f} MB"


def measure(command: list[str], runs: int, statuses: tuple[int, ...] = (0,), **variables: str) -> Cost:
    """The median of some runs."""
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        quiet = subprocess.DEVNULL
        child = subprocess.Popen(command, stdout=quiet, stderr=quiet, env={**os.environ, **variables})
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode not in statuses:
            sys.exit(f"exit status {child.returncode} from: {' '.join(command)}")
        costs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000))
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def generated_packages(apt: PrivateApt) -> list[Path]:
    """Made in a process of their own: a child's peak memory would count this one's."""
    top = apt.directory / "packages"
    if not top.exists():
        if child := os.fork():
            os.waitpid(child, 0)
        else:
            for number, source in enumerate(apt.write_sources(50)):
                folder = shutil.copytree(source, top / source.name)
                (folder / "debian/rules").write_text(RULES.format(llvm=21 + number % 2, name=source.name))
            os._exit(0)
    folders = sorted(top.iterdir(), key=lambda folder: (folder / "debian/control").stat().st_size)
    return [folders.pop(len(folders) // 2), *folders]  # one of middle size comes first


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("folders", type=Path, nargs="*")
    parser.add_argument("--mirror", default=machine_mirror("debian"))
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    if not options.mirror:
        parser.error("this machine has no Debian mirror: give --mirror")

    apt = PrivateApt(options.work, options.mirror)
    folders = [str(folder.resolve()) for folder in options.folders or generated_packages(apt)]
    cache = apt.directory / "pkgtools-cache"
    shutil.rmtree(cache, ignore_errors=True)

    compileall.compile_dir(Path(pkgtools.__file__).parent, quiet=1)  # as pip does when it installs

    def validate(some: list[str], runs: int) -> Cost:
        command = [sys.executable, "-m", "pkgtools", "validate", "--suite=sid", f"--mirror={options.mirror}"]
        return measure([*command, *some], runs, (0, 1), XDG_CACHE_HOME=str(cache))

    costs = {
        "cold": validate(folders[:1], 1),
        "one": validate(folders[:1], options.runs * 2),
        "all": validate(folders, options.runs),
        "build-dep": measure([*apt.apt_get, "build-dep", "--print-uris", "--yes", folders[0]], options.runs),
        "search": measure(["apt-file", "-c", apt.apt_get[-1], "search", SEARCHED], options.runs),
    }
    labels = (
        "first run, with the download",
        "one package",
        f"{len(folders)} packages",
        "apt-get build-dep",
        "apt-file search",
    )
    for label, cost in zip(labels, costs.values(), strict=True):
        print(f"{label:30} {cost}")
    for column, clock in enumerate(("wall time", "CPU time")):
        cold, one, many, build_dep, search = (cost[column] for cost in costs.values())
        print(
            f"{clock}: {(build_dep + search) / one:.1f} times as fast as apt (target 10); "
            f"indexing costs {cold / search:.1f} searches (6); all cost {many / one:.1f} times one (5)"
        )
    cold, one, many, build_dep, search = (cost.wall for cost in costs.values())
    fast = build_dep + search >= 10 * one and cold <= 6 * search and many <= 5 * one
    return int(not fast or costs["cold"].megabytes > 500)


if __name__ == "__main__":
    sys.exit(main())
