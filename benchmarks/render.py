"""A whole `pkgtools render`, as a ratio to importing click and jinja2. The target is at most 3."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNS = 15
TARGET = 3
PKGTOOLS = str(Path(sys.executable).with_name("pkgtools"))
PEER = "import click, jinja2"
COMMANDS = {
    PEER: [sys.executable, "-c", PEER],
    "ubuntu": [PKGTOOLS, "render", "--distro", "ubuntu", "--rocm", "7.2"],
    "arch": [PKGTOOLS, "render", "--distro", "arch", "--cuda", "12.9"],
    "script": [PKGTOOLS, "render", "--distro", "script", "--cpu"],
}


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: list[str]) -> tuple[float, float]:
    """Wall and CPU seconds in an empty folder. With no DEBEMAIL, the maintainer is looked up in git."""
    environment = {name: value for name, value in os.environ.items() if name not in ("DEBEMAIL", "PACKAGER")}
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), children_cpu()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
        return time.perf_counter() - wall, children_cpu() - cpu


def main() -> int:
    rounds = [{name: measure(command) for name, command in COMMANDS.items()} for _ in range(RUNS)]
    wall, cpu = ({name: statistics.median(r[name][i] for r in rounds) for name in COMMANDS} for i in (0, 1))
    for name in COMMANDS:
        ratios = f"{wall[name] / wall[PEER]:.2f}x wall, {cpu[name] / cpu[PEER]:.2f}x CPU"
        print(f"{name:<22} {wall[name] * 1000:5.0f} ms  {ratios}")
    return int(max(wall.values()) > TARGET * wall[PEER])


if __name__ == "__main__":
    sys.exit(main())
