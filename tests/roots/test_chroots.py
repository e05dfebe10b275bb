import bz2
import gzip
import lzma
import os
import random

import lz4.frame
import pytest
import zstandard

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.root import Presence
from pkgtools.roots.locate import locate
from pkgtools.roots.open import open_roots
from tests.roots.archives import Deb, Link, llvm, rocm, tar_bytes, write_chroot, write_files
from tests.roots.builds import wanting
from tests.support import call, write_tree

PRESENT, ABSENT, UNKNOWN = Presence.PRESENT, Presence.ABSENT, Presence.UNKNOWN
BITCODE = "/usr/lib/llvm-22/lib/clang/22/amdgcn/bitcode"


def opened(path, relations="", family="debian"):
    return open_roots(family, root=str(path), offline=True).for_build(wanting(relations))


@pytest.fixture(params=["directory", "tarball", "wrapped tarball"])
def chroot(request, tmp_path):
    mawk = Deb("mawk", files=["/usr/bin/mawk"], provides="awk")
    directory = write_chroot(tmp_path / "sid", [*llvm(22), *rocm("7.2.4-1", 22), mawk])
    write_files(
        directory,
        {
            "/etc/os-release": 'PRETTY_NAME="Debian GNU/Linux forky/sid"\nVERSION_CODENAME=forky\n',
            "/usr/bin/awk": Link("/etc/alternatives/awk"),
            "/etc/alternatives/awk": Link("/usr/bin/mawk"),
            "/opt/rocm": Link("/usr/lib/llvm-22"),
            "/opt/host": Link(str(tmp_path)),
            "/opt/up": Link("../../../../../../.."),
            "/opt/a": Link("b"),
            "/opt/b": Link("/opt/a"),
            "/opt/notes.txt": "rarely read",
            "/opt/cuda/include/crt/host_config.h": "#error\n",
        },
    )
    (directory / "usr/bin/old").touch()
    write_files(directory, {"/var/lib/dpkg/info/mawk.list": "/.\n/bin/old\n/usr/bin/mawk\n"})
    os.link(directory / "opt/notes.txt", directory / "opt/twin.txt")
    if request.param == "directory":
        return directory
    inside = (directory, ".") if request.param == "tarball" else (tmp_path, "sid")
    call("tar", "-czf", tmp_path / "sid.tgz", "-C", *inside)
    return tmp_path / "sid.tgz"


def test_links_stay_inside(chroot, tmp_path):
    root = opened(chroot, "hipcc (>= 7.2), awk")
    assert not root.unmet and root.has_database and not root.predicted
    assert root.lookup("/opt/rocm/bin/clang")[:2] == (PRESENT, ("clang-22",))
    assert root.lookup("/opt/rocm/../llvm-22//lib/./clang/").presence is PRESENT
    assert root.lookup("/opt/up/usr/bin/hipcc").presence is PRESENT
    assert root.lookup(f"/opt/up{tmp_path}").presence is ABSENT
    assert root.lookup("/opt/host") == (
        ABSENT,
        (),
        f"/opt/host is a link to {tmp_path}, which does not exist",
    )
    assert "loop" in root.lookup("/opt/a/x").reason
    assert root.lookup("/usr/bin/hipcc/x") == (ABSENT, (), "/usr/bin/hipcc is not a directory")
    assert root.lookup("/usr/\0").presence is root.lookup("/" + "x" * 5000).presence is ABSENT
    assert root.lookup("/dev/null").presence is UNKNOWN
    assert root.resolve("/bin/clang-22") == "/usr/lib/llvm-22/bin/clang"


def test_the_database_names_packages(chroot):
    root = opened(chroot)
    assert root.lookup(BITCODE).packages == ("rocm-device-libs-22",)
    assert root.which("awk").packages == root.lookup("/usr/bin/old").packages == ("mawk",)
    assert root.which("clang-21").presence is ABSENT
    assert root.installed("awk").name == "mawk"
    assert root.installed("hipcc").depends[0].alternatives[0].name == "clang-22"
    assert root.installed("hipcc").source == "rocm-llvm"
    assert open_roots("debian", root=str(chroot)).suite == "sid"


def test_reading_and_listing(chroot):
    root = opened(chroot)
    assert root.read("/opt/cuda/include/crt/host_config.h") == b"#error\n"
    assert root.read("/opt/notes.txt") == root.read("/opt/twin.txt") == b"rarely read"
    assert root.read("/opt") is root.read("/opt/none") is None
    assert root.listdir("/opt/rocm") == ["bin", "lib"]
    assert root.listdir("/bin", "clang") == ["clang++-22", "clang-22"]


def test_a_chroot_with_no_sources_reports_what_it_lacks(chroot):
    assert [u.dependency.alternatives[0].name for u in opened(chroot, "hipcc (>> 8), cmake, awk").unmet] == [
        "hipcc",
        "cmake",
    ]
    with pytest.raises(PkgtoolsError, match="is a dpkg chroot"):
        opened(chroot, family="arch")


def test_a_tree_with_no_database_is_taken_as_it_is(tmp_path):
    write_files(tmp_path, ["/bin/tool"])
    os.mkfifo(tmp_path / "pipe")
    root = opened(tmp_path, "anything")
    assert not root.unmet and not root.has_database
    assert root.which("tool").presence is PRESENT
    assert root.lookup("/usr/bin/tool").presence is ABSENT
    assert root.read("/pipe") is None


def test_removed_packages_are_not_installed(tmp_path):
    status = "Package: a\nStatus: deinstall ok config-files\nVersion: 1\n\n"
    status += "Package: b\nStatus: hold ok installed\nVersion: 1\n"
    assert list(opened(write_files(tmp_path, {"/var/lib/dpkg/status": status})).packages()) == ["b"]


def test_random_links_resolve_as_the_kernel_resolves_them(tmp_path):
    chance = random.Random(3)
    top = tmp_path / "top"
    write_files(top, ["/a/b/c/file", "/a/file"])

    def some_path():
        return "/".join(chance.choices(["a", "b", "c", "l", "m", "file", "..", "."], k=chance.randint(1, 3)))

    for place in ("", "a/", "a/b/", "a/b/c/"):
        for name in "lm":
            (top / f"{place}{name}").symlink_to(some_path().removesuffix("/.") or "a")
    # The machine itself is the root, so that the kernel can be the oracle.
    root = opened("/")
    paths = [f"{top}/a/{some_path()}/{some_path()}".removesuffix("/.") for _ in range(600)]
    paths = [path for path in paths if not path.endswith("/.")]
    assert 20 < sum(map(os.path.exists, paths)) < len(paths)
    for path in paths:
        assert (root.resolve(path) if root.lookup(path).presence is PRESENT else None) == (
            os.path.realpath(path) if os.path.exists(path) else None
        ), path


@pytest.mark.parametrize(
    "compress", [bytes, bz2.compress, lzma.compress, zstandard.compress, lz4.frame.compress]
)
def test_a_tarball_is_indexed_once_and_again_when_it_changes(tmp_path, compress):
    tarball = tmp_path / "root.tar"
    for name in ("old", "new"):
        tarball.write_bytes(compress(tar_bytes({f"/usr/bin/{name}": ""})))
        for expect_reading in (True, False):
            steps = []
            root = open_roots("debian", root=str(tarball), progress=lambda *step, s=steps: s.append(step))
            assert root.for_build(()).listdir("/usr/bin") == [name]
            assert bool(steps) is expect_reading
    assert list(tmp_path.iterdir()) == [tarball]


@pytest.mark.parametrize("data", [b"", b"just text", gzip.compress(tar_bytes({"/usr/a": "x" * 9000}))[:-9]])
def test_a_damaged_tarball_is_an_error(tmp_path, data):
    with pytest.raises(PkgtoolsError, match=r"root\.tar is (damaged|not a whole tar archive)"):
        opened(write_tree(tmp_path, {"root.tar": data}) / "root.tar")


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("sid", "cache/sbuild/unstable-amd64.tar.zst"),
        ("unstable-amd64", "cache/sbuild/unstable-amd64.tar.zst"),
        ("resolute", "srv/resolute"),
        ("chroot:resolute-amd64-sbuild", "srv/resolute"),
        ("UNRELEASED", "srv/resolute"),
        ("pbuilder", "var/cache/pbuilder/base.tgz"),
        ("trixie", "var/cache/pbuilder/base-trixie.cow"),
        ("pbuilder:sid", "var/cache/pbuilder/sid-amd64-base.tgz"),
        ("extra-x86_64", "var/lib/archbuild/extra-x86_64/root"),
    ],
)
def test_chroots_by_name(tmp_path, monkeypatch, name, place):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    schroot = (
        f"[resolute-amd64-sbuild]\ntype=directory\ndirectory={tmp_path}/srv/resolute\naliases=UNRELEASED\n"
    )
    files = ["cache/sbuild/unstable-amd64.tar.zst", "srv/resolute/x", "var/lib/archbuild/extra-x86_64/root/x"]
    files += [f"var/cache/pbuilder/{n}" for n in ("base.tgz", "base-trixie.cow/x", "sid-amd64-base.tgz")]
    write_files(tmp_path, files)
    write_files(tmp_path, {"etc/schroot/chroot.d/a": "broken", "etc/schroot/chroot.d/b": schroot})
    assert locate(name, "amd64", tmp_path) == tmp_path / place
    with pytest.raises(PkgtoolsError, match="did you mean 'trixie'"):
        locate("trixy", "amd64", tmp_path)
