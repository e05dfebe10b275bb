"""Does the predicted closure equal apt's? For sources in sid that use LLVM, ROCm or CUDA.

    python benchmarks/closure.py WORK_DIRECTORY

apt's answers are kept in the directory, so that a second run takes seconds.
"""

import argparse
import json
import re
import sys
from pathlib import Path

from private_apt import TOOLCHAIN, PrivateApt

from pkgtools.core.packaging import BuildContext
from pkgtools.distros.debian.reader import read_dependencies
from pkgtools.roots.apt.choose import machine_mirror
from pkgtools.roots.open import open_roots

TARGET_SHARE = 0.95
COMPILER = re.compile(r"(gcc|g\+\+|cpp|gfortran)(-\d+)?$")


def apts_closure(apt: PrivateApt, source: Path) -> dict[str, str] | None:
    answer = source / "apt.json"
    if not answer.exists():
        answer.write_text(json.dumps(apt.would_install("build-dep", str(source))))
    added = json.loads(answer.read_text())
    return None if added is None else apt.base_system() | added


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--mirror", default=machine_mirror("debian"))
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--apt-get", default="apt-get", help="the command to compare with")
    options = parser.parse_args()
    if not options.mirror:
        parser.error("this machine has no Debian mirror: give --mirror")

    apt = PrivateApt(options.work, options.mirror, options.apt_get)
    roots = open_roots("debian", suite="sid", mirror=options.mirror)
    sources = apt.write_sources(options.count)
    equal = refused = toolchain_differences = 0
    for source in sources:
        theirs = apts_closure(apt, source)
        root = roots.for_build(read_dependencies(source, BuildContext()))
        ours = None if root.unmet else {name: package.version for name, package in root.packages().items()}
        if ours == theirs:
            equal += 1
            refused += ours is None
        elif ours is None or theirs is None:
            print(f"{source.name}: {root.unmet[0].reason if root.unmet else 'apt alone finds no way'}")
        else:
            extra, lacking = (
                sorted(name for name, _ in a.items() - b.items()) for a, b in ((ours, theirs), (theirs, ours))
            )
            toolchain_differences += any(
                TOOLCHAIN.match(name) or COMPILER.match(name) for name in extra + lacking
            )
            print(f"{source.name}: only predicted: {extra}; only apt's: {lacking}")
    print(apt.run("--version").stdout.partition("\n")[0])
    print(f"equal in names and versions: {equal} of {len(sources)}, of which both refuse {refused}")
    print(f"sources that differ in a toolchain package: {toolchain_differences}")
    return int(equal < TARGET_SHARE * len(sources) or toolchain_differences > 0)


if __name__ == "__main__":
    sys.exit(main())
