"""`pkgtools run` against fixed job counts, under a real memory limit.

    python benchmarks/guard.py [stand-ins] [g++] [overhead]

It needs cmake, ninja and g++. The first two parts also need the right to make a memory cgroup
(v1) below the current one, which is removed afterwards. Exit status 1 means that a target was missed.
"""

import contextlib
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

LIMIT = 850 << 20
JOBS = 8
GUARD = [sys.executable, "-m", "pkgtools", "run", "--jobs", str(JOBS), "--"]

# A source file holds the megabytes to allocate and the seconds to sleep.
STAND_IN = f"""#!{sys.executable} -IS
import sys, time
if "-c" in sys.argv:
    megabytes, seconds = open(sys.argv[sys.argv.index("-c") + 1]).read().split()
    memory = b"x" * (int(megabytes) << 20)
    time.sleep(float(seconds))
open(sys.argv[sys.argv.index("-o") + 1], "w").close()
"""

# g++ keeps every token of a macro's expansion.
HUNGRY_SOURCE = """
#define TEN(x) x x x x x x x x x x
const char *text = TEN(TEN(TEN(TEN(TEN(TEN("" ""))))));
"""


class Run(NamedTuple):
    finished: bool
    seconds: float
    cpu_seconds: float
    kernel_kills: int


@contextlib.contextmanager
def limited_cgroup() -> Iterator[Path]:
    lines = Path("/proc/self/cgroup").read_text().splitlines()
    own = [line.split(":", 2)[2] for line in lines if line.split(":")[1] == "memory"]
    if not own:
        sys.exit("this part needs the memory controller of cgroup v1")
    cgroup = Path(f"/sys/fs/cgroup/memory{own[0]}/pkgtools-benchmark-{os.getpid()}")
    cgroup.mkdir()
    try:
        (cgroup / "memory.limit_in_bytes").write_text(str(LIMIT))
        (cgroup / "memory.swappiness").write_text("0")
        yield cgroup
    finally:
        while (cgroup / "cgroup.procs").read_text():
            time.sleep(0.05)
        cgroup.rmdir()


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(label: str, project: Path, command: list[str], *, limited: bool = True) -> Run:
    subprocess.run(["ninja", "-t", "clean"], cwd=project / "build", check=True, capture_output=True)
    environment = {**os.environ, "XDG_CACHE_HOME": str(project / "cache")}
    with limited_cgroup() if limited else contextlib.nullcontext() as cgroup:
        enter = ["sh", "-c", 'echo $$ > "$0" && exec "$@"', f"{cgroup}/cgroup.procs"] if cgroup else []
        began, cpu = time.monotonic(), cpu_of_children()
        done = subprocess.run(
            [*enter, *command], cwd=project, env=environment, capture_output=True, text=True
        )
        kills = int((cgroup / "memory.oom_control").read_text().split()[-1]) if cgroup else 0
        run = Run(done.returncode == 0, time.monotonic() - began, cpu_of_children() - cpu, kills)
    setbacks = "".join(line for line in done.stderr.splitlines() if "setbacks" in line)
    print(
        f"  {label:22} {'finished' if run.finished else 'FAILED':8} {run.seconds:6.1f} s "
        f"{run.cpu_seconds:6.2f} s CPU {run.kernel_kills:3} kernel kills{setbacks}"
    )
    return run


def configure(project: Path, sources: list[str], compiler: str) -> None:
    """Outside the guard, and with the compiler's absolute path."""
    names = [f"file{number:03}.cpp" for number in range(len(sources))]
    for name, text in zip(names, sources, strict=True):
        (project / name).write_text(text)
    head = "cmake_minimum_required(VERSION 3.20)\nproject(load CXX)\n"
    (project / "CMakeLists.txt").write_text(f"{head}add_library(load OBJECT {' '.join(names)})\n")
    options = [
        f"-DCMAKE_CXX_COMPILER={compiler}",
        "-DCMAKE_CXX_COMPILER_FORCED=ON",
        "-DCMAKE_CXX_COMPILER_ID_RUN=ON",
    ]
    subprocess.run(
        ["cmake", "-B", "build", "-G", "Ninja", *options], cwd=project, check=True, capture_output=True
    )


def cmake_build(jobs: int | None = None) -> list[str]:
    return ["cmake", "--build", "build", *([f"-j{jobs}"] if jobs else [])]


def stand_ins(project: Path) -> bool:
    """40 files of 30 MB and 0.4 s, and among them six adjacent ones of 300 MB and 1.2 s."""
    compiler = project / "stand-in"
    compiler.write_text(STAND_IN)
    compiler.chmod(0o755)
    configure(project, ["30 0.4"] * 20 + ["300 1.2"] * 6 + ["30 0.4"] * 20, str(compiler))
    too_many = [build(f"bare -j{jobs}", project, cmake_build(jobs)) for jobs in (JOBS, 3)]
    safe = build("bare -j2", project, cmake_build(2))
    first = build("guarded, first time", project, GUARD + cmake_build())
    again = build("guarded, with history", project, GUARD + cmake_build())
    gains = safe.seconds / first.seconds, safe.seconds / again.seconds
    print(f"  faster than -j2: {gains[0]:.2f} times at first (target 1.5), then {gains[1]:.2f} (target 1.8)")
    as_expected = (
        safe.finished and first.finished and again.finished and not any(r.finished for r in too_many)
    )
    return as_expected and gains[0] >= 1.5 and gains[1] >= 1.8 and not again.kernel_kills


def real_compiler(project: Path) -> bool:
    """g++ on 16 small files, and among them six adjacent ones of about 300 MB."""
    small = ["int answer() { return 42; }"] * 8
    configure(project, small + [HUNGRY_SOURCE] * 6 + small, "g++")
    bare = build(f"bare -j{JOBS}", project, cmake_build(JOBS))
    first = build("guarded, first time", project, GUARD + cmake_build())
    again = build("guarded, with history", project, GUARD + cmake_build())
    return not bare.finished and first.finished and again.finished and not again.kernel_kills


def overhead(project: Path) -> bool:
    """g++ on 200 empty files. The guard's start, and compiling its library, are included."""
    count = 200
    configure(project, [""] * count, "g++")
    bare = build(f"bare -j{JOBS}", project, cmake_build(JOBS), limited=False)
    guarded = build("guarded", project, GUARD + cmake_build(), limited=False)
    cost = (guarded.cpu_seconds - bare.cpu_seconds) / count * 1000
    print(f"  the guard's CPU: {cost:.1f} ms a compile (target 20)")
    return guarded.finished and cost <= 20


PARTS = {"stand-ins": stand_ins, "g++": real_compiler, "overhead": overhead}


def main() -> int:
    met = []
    for name in sys.argv[1:] or PARTS:
        if name not in PARTS:
            sys.exit(__doc__)
        print(f"{name}: {PARTS[name].__doc__}")
        with tempfile.TemporaryDirectory() as folder:
            met.append(PARTS[name](Path(folder)))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
