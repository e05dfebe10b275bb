"""Source trees for the tests of the SRU workflow."""

import json
import re

from tests.support import call, write_tree

VERSION = "2.9.1+dfsg-1~exp2ubuntu3"
SIGNATURE = " -- Test Maintainer <maintainer@example.org>  Mon, 02 Mar 2026 10:00:00 +0000"
DEBIAN_TEAM = "Debian Team <team@example.org>"
UBUNTU_FIELDS = (
    "Maintainer: Ubuntu Developers <ubuntu-devel-discuss@lists.ubuntu.com>\n"
    f"XSBC-Original-Maintainer: {DEBIAN_TEAM}"
)
CONTROL = """Source: {source}
Section: science
Priority: optional
{maintainer}
Build-Depends: debhelper-compat (= 13),
               cmake,
# The stack moves as one.
               hipcc (>= 7.1~),
               rocm-device-libs-21,{depends}
Standards-Version: 4.7.2

Package: {binary}
Architecture: amd64
Depends: ${{misc:Depends}}, ${{shlibs:Depends}}
Description: a package for tests
 It computes on a GPU.
"""
RULES = """#!/usr/bin/make -f
export DEB_BUILD_MAINT_OPTIONS = optimize=-lto
export USE_ROCM = ON
export PYTORCH_ROCM_ARCH = gfx90a;gfx1100
export HIP_DEVICE_LIB_PATH = /usr/lib/llvm-21/lib/clang/21/amdgcn/bitcode

%:
\tdh $@
"""


def entry(source, version, series="resolute", changes="Earlier work."):
    return f"{source} ({version}) {series}; urgency=medium\n\n  * {changes}\n\n{SIGNATURE}\n"


def hand_written(parent, source="pytorch-rocm", version=VERSION, binary="python3-torch-rocm", depends=""):
    maintainer = UBUNTU_FIELDS if "ubuntu" in version else f"Maintainer: {DEBIAN_TEAM}"
    files = {
        "debian/changelog": entry(source, version),
        "debian/control": CONTROL.format(
            source=source, maintainer=maintainer, binary=binary, depends=depends
        ),
        "debian/rules": RULES,
        "debian/source/format": "3.0 (quilt)\n" if "-" in version else "3.0 (native)\n",
        "main.c": "int main(void) { return 0; }\n",
    }
    tree = write_tree(parent / source, files)
    (tree / "debian/rules").chmod(0o755)
    return tree


def make_orig(tree, name):
    call("tar", "-czf", f"{name}.orig.tar.gz", "--exclude=debian", tree.name, cwd=tree.parent)


def chroot(folder, llvm):
    """A tree with the parts of ROCm that the packages above read."""
    bitcode = f"usr/lib/llvm-{llvm}/lib/clang/{llvm}/amdgcn/bitcode"
    names = [f"{bitcode}/{name}.bc" for name in ("ocml", "oclc_isa_version_90a", "oclc_isa_version_1100")]
    return write_tree(
        folder, dict.fromkeys([*names, "usr/bin/hipcc", f"usr/lib/llvm-{llvm}/bin/clang++"], "")
    )


def fill_in(path):
    path.write_text(re.sub(r"<TODO:[^>]*>", "Filled in by a person.", path.read_text()))


def rules_of(result):
    return sorted({(f["rule"], f["severity"]) for f in json.loads(result.stdout)["findings"]})


def as_ubuntu(folder):
    """The variables that make dpkg behave as it does on Ubuntu."""
    write_tree(folder, {"ubuntu": "Vendor: Ubuntu\nParent: Debian\n", "debian": "Vendor: Debian\n"})
    return {"DEB_VENDOR": "Ubuntu", "DPKG_ORIGINS_DIR": str(folder)}
