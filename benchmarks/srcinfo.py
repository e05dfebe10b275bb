"""`pkgtools aur srcinfo` against `makepkg --printsrcinfo`: agreement, and the time of a whole run.

usage: srcinfo.py FOLDER [--sample N] [--read-all]

FOLDER holds PKGBUILDs at any depth. makepkg runs each one of the sample, in a sandbox with no network.
The targets: at least 97% equal, none different, and at least 10 times faster.
"""

import argparse
import random
import resource
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pkgtools.aur.makepkg import printsrcinfo
from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.packaging import BuildContext
from pkgtools.distros.arch.reader import read_packaging

PKGTOOLS = str(Path(sys.executable).with_name("pkgtools"))
LEAST_EQUAL = 0.97
LEAST_RATIO = 10


def ours(folder: Path) -> str | None:
    done = subprocess.run([PKGTOOLS, "aur", "srcinfo", folder], capture_output=True)
    if done.returncode not in (0, 2):
        sys.exit(f"{folder}: crashed\n{done.stderr.decode(errors='replace')}")
    return None if done.returncode else done.stdout.decode(errors="surrogateescape")


def makepkgs(folder: Path) -> str | None:
    try:
        return printsrcinfo(folder)
    except PkgtoolsError:
        return None


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timed(run: Callable[[], str | None]) -> tuple[str | None, float, float]:
    wall, cpu = time.perf_counter(), children_cpu()
    return run(), time.perf_counter() - wall, children_cpu() - cpu


def compare(folders: list[Path]) -> bool:
    outcomes: Counter[str] = Counter()
    times = []
    for folder in folders:
        (mine, *my_times), (theirs, *their_times) = (timed(partial(run, folder)) for run in (ours, makepkgs))
        if theirs is None:
            outcome = "makepkg fails"
        else:
            outcome = "declined" if mine is None else "equal" if mine == theirs else "different"
            times.append((*my_times, *their_times))
        outcomes[outcome] += 1
        if outcome != "equal":
            print(f"{folder}: {outcome}")
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    if not times:
        return False
    my_wall, my_cpu, their_wall, _ = map(statistics.median, zip(*times, strict=True))
    print(f"median wall: {my_wall:.3f} s against {their_wall:.3f} s, {their_wall / my_wall:.1f} times faster")
    print(f"median CPU of pkgtools: {my_cpu:.3f} s")
    agrees = not outcomes["different"] and outcomes["equal"] >= LEAST_EQUAL * len(times)
    return agrees and their_wall >= LEAST_RATIO * my_wall


def read_all(folders: list[Path]) -> None:
    """Reads each build as `validate` does. A crash ends the script with its traceback."""
    refused = 0
    start = time.process_time()
    for folder in folders:
        try:
            read_packaging(folder, BuildContext(distro="arch"))
        except PkgtoolsError as error:
            refused += 1
            print(f"{folder}: {error.message}")
    print(f"{len(folders)} read in {time.process_time() - start:.0f} s of CPU: no crash, {refused} refused")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sample", type=int, default=20, help="how many to give to makepkg")
    parser.add_argument("--read-all", action="store_true", help="also read the build of every PKGBUILD")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.folder.rglob("PKGBUILD"))
    if options.read_all:
        read_all(folders)
    sample = random.Random(0).sample(folders, min(options.sample, len(folders)))
    return int(bool(sample) and not compare(sample))


if __name__ == "__main__":
    sys.exit(main())
