import contextlib
import io
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgtools.audit.run import audit
from pkgtools.core.errors import PkgtoolsError
from tests.support import call, needs, write_tree

pytestmark = needs("g++", "dpkg-deb", "tar", "zstd", "clang")

CONTROL = "Package: x\nVersion: 1\nArchitecture: amd64\nMaintainer: X <x@example.org>\nDescription: x\n"


@pytest.fixture
def packages(tmp_path, leaky, sound):
    files = {"usr/lib/libleaky.so.1": leaky.read_bytes(), "usr/lib/libsound.so": sound.read_bytes()}
    tree = write_tree(tmp_path / "tree", {**files, "DEBIAN/control": CONTROL})
    (tree / "usr/lib/libleaky.so").symlink_to("libleaky.so.1")
    for method in ("xz", "zstd", "none"):
        call("dpkg-deb", f"-Z{method}", "-b", tree, tmp_path / f"{method}.deb")
    for suffix in (".zst", ".xz", ""):
        call("tar", "-C", tree, "-caf", tmp_path / f"x.pkg.tar{suffix}", "usr")
    with zipfile.ZipFile(tmp_path / "x.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, content in files.items():
            wheel.writestr(name, content)
    return ["xz.deb", "zstd.deb", "none.deb", "x.pkg.tar.zst", "x.pkg.tar.xz", "x.pkg.tar", "x.whl"]


def library(folder, *flags):
    call("g++", "-shared", "-xc", "-", *flags, "-o", folder / "libx.so", input="int x(void) { return 1; }")
    return "libx.so"


def test_every_kind_of_package(audit_json, packages):
    document = audit_json("tree", *packages, "--baseline", "x86-64-v3")
    assert [x["file"] for x in document["findings"]] == sorted(
        f"{x}/usr/lib/libleaky.so.1" for x in ["tree", *packages]
    )
    assert len(document["files"]) == 2 + 2 * len(packages)


def test_packages_in_a_folder(audit_json, packages):
    assert len(audit_json(".")["files"]) == 2 + 2 * len(packages)


def test_truncated_files_are_refused(pkgtools, packages, tmp_path):
    for name in [*packages, "tree/usr/lib/libsound.so"]:
        whole = (tmp_path / name).read_bytes()
        for size in (5, 12, 70, 1024, len(whole) // 2):
            (tmp_path / "cut").write_bytes(whole[:size])
            result = pkgtools("audit", tmp_path / "cut")
            assert result.exit_code == 2, (name, size, result.output)
            assert "cut" in result.stderr and "help:" in result.stderr


@pytest.mark.parametrize(
    ("content", "complaint"), [(b"", "empty"), (b"#!/bin/sh\n", "no binary"), (None, "cannot read")]
)
def test_other_files_are_refused(pkgtools, tmp_path, content, complaint):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    result = pkgtools("audit", tmp_path / "file")
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_a_damaged_member_does_not_hide_the_others(audit_json, leaky, tmp_path):
    write_tree(tmp_path / "lib", {"cut.so": leaky.read_bytes()[:3000], "leaky.so": leaky.read_bytes()})
    assert [x["rule"] for x in audit_json("lib")["findings"]] == ["malformed-file", "cpu-leak"]


@settings(max_examples=100)
@given(data=st.data())
def test_damage_never_gives_a_traceback(leaky, tmp_path, data):
    content = bytearray(leaky.read_bytes())
    places = st.one_of(
        st.integers(4, 2000),
        st.integers(len(content) - 2000, len(content) - 1),
        st.integers(4, len(content) - 1),
    )
    for place, byte in data.draw(
        st.lists(st.tuples(places, st.sampled_from([0, 1, 0x7F, 0x80, 0xFF])), max_size=12)
    ):
        content[place] = byte
    (tmp_path / "damaged.so").write_bytes(content)
    with contextlib.suppress(PkgtoolsError):
        assert len(audit([tmp_path / "damaged.so"]).binaries) == 1


def test_member_names_never_become_paths(audit_json, sound, tmp_path, monkeypatch):
    scratch = tmp_path / "temporary"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with tarfile.open(tmp_path / "x.pkg.tar", "w") as archive:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path)
        archive.addfile(link)
        for name in ("../../out.so", f"{tmp_path}/absolute.so", "link/through.so"):
            entry = tarfile.TarInfo(name)
            entry.size = sound.stat().st_size
            archive.addfile(entry, io.BytesIO(sound.read_bytes()))
    assert len(audit_json("x.pkg.tar")["files"]) == 3
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["temporary", "x.pkg.tar"]


def test_an_archive_past_the_limits_is_refused_by_its_headers(pkgtools, tmp_path):
    entry = tarfile.TarInfo("huge.so")
    entry.size = 1 << 40
    (tmp_path / "x.pkg.tar").write_bytes(entry.tobuf(tarfile.GNU_FORMAT) + b"\x7fELF" + bytes(4000))
    result = pkgtools("audit", tmp_path / "x.pkg.tar")
    assert result.exit_code == 2
    assert "limit" in result.stderr


@needs("objcopy", "ar")
def test_what_cannot_be_checked_is_listed(pkgtools, audit_json, sound, tmp_path):
    data = bytearray(sound.read_bytes())
    data[18] = 183  # EM_AARCH64
    (tmp_path / "arm.so").write_bytes(data)
    call("clang", "--target=powerpc-linux-gnu", "-c", "-xc", "-", "-o", tmp_path / "ppc.o", input="int x;")
    call("ar", "rc", "libx.a", "ppc.o", cwd=tmp_path)
    call("objcopy", "--only-keep-debug", sound, tmp_path / "x.debug")
    document = audit_json(".")
    assert document["findings"] == []
    assert [x["file"] for x in document["unchecked"]] == ["arm.so", "libx.a", "ppc.o"]
    text = pkgtools("audit", "arm.so").stdout
    assert "unchecked: aarch64" in text
    assert "no leak found" not in text


def test_executable_stack(audit_json, tmp_path):
    (finding,) = audit_json(library(tmp_path, "-Wl,-z,execstack"))["findings"]
    assert (finding["rule"], finding["severity"]) == ("executable-stack", "error")


@pytest.mark.parametrize("tags", ["--enable-new-dtags", "--disable-new-dtags"])
def test_search_paths(audit_json, tmp_path, tags):
    fine = ["$ORIGIN/../build", "/usr/lib/llvm-21/lib", "/opt/rocm/lib", "/lib/intel64"]
    bad = ["/home/me/x/lib", "/build/x-1/obj-x86_64-linux-gnu", "/opt/x/build/lib", "/usr/../tmp", "lib", ""]
    document = audit_json(library(tmp_path, f"-Wl,{tags},-rpath,{':'.join([*fine, *bad, '/data/lib'])}"))
    found = {x["subject"]: x["severity"] for x in document["findings"] if x["rule"] == "build-rpath"}
    assert found == dict.fromkeys(bad, "error") | {"/data/lib": "warning"}


def test_without_the_extra(sound, tmp_path):
    script = "import sys; sys.modules['numpy'] = None; from pkgtools.__main__ import main; main()"
    shutil.copy(sound, tmp_path / "x.so")

    def run(*arguments):
        return subprocess.run(
            [sys.executable, "-c", script, "audit", *arguments], capture_output=True, text=True
        )

    assert run("--help").returncode == 0
    refused = run(tmp_path / "x.so")
    assert refused.returncode == 2
    assert "pip install '.[audit]'" in refused.stderr
