"""Compare what the debian/rules reader calls known with what GNU make gives, inside a real chroot.

    python benchmarks/rules_oracle.py CHROOT PACKAGE_DIR...

Make runs each file's $(shell) calls, so it runs in a sandbox: no network, and nothing writable but /tmp.
"""

import re
import statistics
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from pkgtools.core.packaging import BuildContext, Certainty, Packaging
from pkgtools.core.values import HOLE
from pkgtools.distros.debian.architectures import architecture
from pkgtools.distros.debian.build import BUILD_FLAGS
from pkgtools.distros.debian.reader import read_packaging
from pkgtools.roots.open import open_roots

PROFILES: tuple[frozenset[str], ...] = (frozenset(), frozenset({"nocheck", "nodoc"}))
ARCHITECTURES = ("amd64", "armhf")


def gnu_values(chroot: Path, package: Path, context: BuildContext, names: list[str]) -> dict[str, str] | None:
    """None where make stops, as it does when the chroot lacks a file that the rules include."""
    profiles = sorted(context.profiles)
    environment = architecture(context.arch).variables() | {
        "PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
        "DEB_BUILD_OPTIONS": " ".join([*profiles, "parallel=3"]),
    }
    if profiles:
        environment["DEB_BUILD_PROFILES"] = " ".join(profiles)
    probe = "".join(f"$(info <<{index}=$({name})>>)\n" for index, name in enumerate(names))
    sandbox = ["bwrap", "--unshare-all", "--die-with-parent", "--ro-bind", str(chroot), "/", "--dev", "/dev"]
    sandbox += ["--proc", "/proc", "--tmpfs", "/tmp"]
    sandbox += ["--ro-bind", str(package), "/tmp/p", "--chdir", "/tmp/p"]
    done = subprocess.run(
        [*sandbox, "make", "-f", "debian/rules", "-f", "-", "binary"],
        input=f"{probe}$(error probed)\n",
        capture_output=True,
        text=True,
        errors="replace",
        env=environment,
        timeout=120,
    )
    found = re.findall(r"<<(\d+)=(.*?)>>\n", done.stdout, re.DOTALL)
    return {names[int(index)]: text for index, text in found} if "probed" in done.stderr else None


def known_values(packaging: Packaging, tally: Counter[str]) -> dict[str, str]:
    final = [v for v in packaging.variables if not v.scope and v.certainty is Certainty.ALWAYS]
    final = [v for v in final if v.name not in BUILD_FLAGS or v.value.masked != HOLE]
    known = {variable.name: variable.value.text for variable in final if variable.value.text is not None}
    tally["unknown"] += len(final) - len(known)
    return known


def main(chroot: Path, packages: list[Path]) -> int:
    root = open_roots("debian", root=str(chroot), offline=True).for_build(())
    tally: Counter[str] = Counter()
    seconds = []
    for package in packages:
        for arch, profiles in zip(ARCHITECTURES, PROFILES, strict=True):
            context = BuildContext(arch, profiles, "debian", "sid")
            start = time.process_time()
            packaging = read_packaging(package, context, root)
            seconds.append(time.process_time() - start)
            ours = known_values(packaging, tally)
            theirs = gnu_values(chroot, package.resolve(), context, list(ours))
            tally["refused by make" if theirs is None else "compared"] += 1
            for name, text in (theirs or {}).items():
                tally["equal" if ours[name] == text else "different"] += 1
                if ours[name] != text:
                    print(f"{package.name} ({arch}): {name} is {text!r}, not {ours[name]!r}")
    print(", ".join(f"{count} {label}" for label, count in sorted(tally.items())))
    print(f"median CPU time to read a package: {statistics.median(seconds) * 1000:.1f} ms")
    return int(tally["different"] > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), [Path(argument) for argument in sys.argv[2:]]))
