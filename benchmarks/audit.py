"""`pkgtools audit` against `objdump -d | grep` on one library.

    python benchmarks/audit.py LIBRARY [--baseline LEVEL] [--slice MIB]

LIBRARY is meant to be libtorch_cpu.so from PyTorch's CPU wheel. With --slice, objdump gets only that much
of .text, in pieces spread over all of it, and its time is scaled up. Exit status 1 means a missed target.
"""

import argparse
import os
import subprocess
import sys
import time
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

MIN_RATIO, MAX_MEMORY = 15, 10**9
PIECES = 4
PEER = 'objdump -d "$@" | grep -cE "%zmm|%k[0-7]|vcvtusi2"'


class Cost(NamedTuple):
    wall: float
    cpu: float
    memory: int


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1):
        sys.exit(f"{command} failed")
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss << 10)


def measure_peer(library: str, mebibytes: int | None) -> Cost:
    command = ["sh", "-c", PEER, "sh", library]
    if mebibytes is None:
        return measure(command)
    with open(library, "rb") as file:
        text = ELFFile(file).get_section_by_name(".text").header
    size = min(mebibytes << 20, text.sh_size) // PIECES

    def piece(start: int, size: int) -> Cost:
        return measure([*command, f"--start-address={start}", f"--stop-address={start + size}"])

    # Reading the symbols costs the same for any amount of code.
    fixed = piece(text.sh_addr, 1)
    pieces = [piece(text.sh_addr + n * text.sh_size // PIECES, size) for n in range(PIECES)]
    scale = text.sh_size / (size * PIECES)
    return Cost(
        fixed.wall + scale * sum(cost.wall - fixed.wall for cost in pieces),
        fixed.cpu + scale * sum(cost.cpu - fixed.cpu for cost in pieces),
        max(cost.memory for cost in pieces),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("library")
    parser.add_argument("--baseline", default="x86-64-v3")
    parser.add_argument("--slice", type=int, metavar="MIB")
    options = parser.parse_args()
    command = [sys.executable, "-m", "pkgtools", "audit", options.library, "--baseline", options.baseline]
    audit = sorted(measure(command) for _ in range(3))[1]  # the peer runs long enough to even out noise
    peer = measure_peer(options.library, options.slice)
    for name, cost in (
        ("pkgtools audit", audit),
        ("objdump | grep" + " (scaled)" * bool(options.slice), peer),
    ):
        print(f"{name:24} {cost.wall:7.1f} s wall {cost.cpu:7.1f} s CPU {cost.memory / 1e6:6.0f} MB")
    print(f"{'ratio':24} {peer.wall / audit.wall:7.1f} x      {peer.cpu / audit.cpu:7.1f} x")
    return 0 if peer.wall / audit.wall >= MIN_RATIO and audit.memory <= MAX_MEMORY else 1


if __name__ == "__main__":
    sys.exit(main())
