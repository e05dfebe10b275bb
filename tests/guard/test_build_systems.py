"""Each real build system's compiles are seen, once, and its files keep nothing of the guard."""

import shutil

import pytest

from tests.guard.builds import guarded, names_of, steps_of
from tests.support import call, needs, unprivileged, write_tree

pytestmark = [needs("make", "gcc"), pytest.mark.usefixtures("warm_cache")]

MAIN = "int main(void) { return 0; }\n"
CMAKE = {
    "main.c": MAIN,
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(app main.c)\n",
}
MAKE = {"main.c": MAIN, "Makefile": "app: main.o\n\t$(CC) main.o -o app\n"}


def assert_one_compile_and_one_link(done):
    assert sorted(names_of(done)) == ["app", "main.c"]
    assert "outside the guard" not in done.stderr


@needs("cmake", "ninja")
@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_configured_outside_the_guard(tmp_path, generator):
    write_tree(tmp_path, CMAKE)
    call("cmake", "-B", "build", "-G", generator, cwd=tmp_path)
    assert_one_compile_and_one_link(guarded(tmp_path, "--", "cmake", "--build", "build"))
    assert "Building" not in call("cmake", "--build", "build", cwd=tmp_path).stdout


@needs("cmake", "ninja", "meson")
@pytest.mark.parametrize("configure", [["cmake", "-G", "Ninja", "-B"], ["meson", "setup"]])
def test_configured_under_the_guard_and_built_without(tmp_path, configure):
    write_tree(tmp_path, {**CMAKE, "meson.build": "project('p', 'c')\nexecutable('app', 'main.c')\n"})
    guarded(tmp_path, "--", *configure, "build")
    assert call("grep", "-rl", "hook.so", "build", cwd=tmp_path, check=False).stdout == ""
    call("ninja", "-C", "build", cwd=tmp_path)
    (tmp_path / "main.c").write_text(MAIN + "int more;\n")
    assert_one_compile_and_one_link(guarded(tmp_path, "--", "ninja", "-C", "build"))


@needs("ninja")
def test_ninja_gets_the_job_count(tmp_path):
    rules = "rule say\n  command = tr '\\0' ' ' < /proc/$$PPID/cmdline\nbuild x: say\n"
    write_tree(tmp_path, {"build.ninja": rules})
    assert "ninja -j 13 x" in guarded(tmp_path, "--jobs", "13", "--", "ninja", "x").stdout
    assert "ninja -j2 x" in guarded(tmp_path, "--jobs", "13", "--", "ninja", "-j2", "x").stdout


@pytest.mark.parametrize("compiler", ["cc", "gcc -pipe -flto", "x86_64-linux-gnu-gcc-12", "clang"])
def test_make_with_any_compiler(tmp_path, compiler):
    program, *flags = compiler.split()
    path = shutil.which(program) or pytest.skip(f"not installed: {program}")
    write_tree(tmp_path, MAKE)
    assert_one_compile_and_one_link(guarded(tmp_path, "-j1", "--", "make", f"CC={path} {' '.join(flags)}"))


def test_a_real_error_is_the_same_to_the_byte(tmp_path):
    write_tree(tmp_path, {"bad.c": "int main(void) { return missing; }\n"})
    in_c_locale = ["env", "-u", "LC_ALL", "-u", "LC_CTYPE", "LANG=C"]
    bare = call(*in_c_locale, "gcc", "-c", "bad.c", cwd=tmp_path, check=False)
    done = guarded(tmp_path, "--", "gcc", "-c", "bad.c", prefix=in_c_locale, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(bare.stderr + "pkgtools run:")


def test_a_pipeline_of_compilers_does_not_wait_for_itself(tmp_path):
    write_tree(tmp_path, MAKE)
    guarded(tmp_path, "-j1", "--", "sh", "-c", "gcc -E main.c | gcc -x c - -o app && ./app")


@needs("ccache")
def test_ccache_hits_need_no_turn(tmp_path):
    write_tree(tmp_path, MAKE)
    environment = {"CC": "ccache gcc", "CCACHE_DIR": str(tmp_path / "ccache")}
    assert_one_compile_and_one_link(guarded(tmp_path, "--", "make", env=environment))
    assert names_of(guarded(tmp_path, "--", "make", "-B", env=environment)) == ["app"]


@needs("nvcc")
def test_nvcc_and_all_that_it_runs_are_one_step(tmp_path):
    write_tree(tmp_path, {"k.cu": "__global__ void k() {}\n"})
    [step] = steps_of(guarded(tmp_path, "-j1", "--", "nvcc", "-c", "k.cu", "-o", "k.o"))
    assert step["kind"] == "gpu-compile"


def test_a_program_with_address_sanitizer_runs(tmp_path):
    write_tree(tmp_path, MAKE)
    if call("gcc", "-fsanitize=address", "main.c", "-o", "app", cwd=tmp_path, check=False).returncode:
        pytest.skip("not installed: libasan")
    guarded(tmp_path, "--", "./app")


@needs("makepkg", "bwrap", "fakeroot", "bsdtar")
def test_makepkg_without_root(tmp_path):
    pkgbuild = (
        "pkgname=app\npkgver=1\npkgrel=1\narch=(any)\noptions=(!strip !debug)\n"
        'build() { make -C "$startdir"; }\npackage() { install -D "$startdir/app" "$pkgdir/app"; }\n'
    )
    write_tree(tmp_path, {**MAKE, "PKGBUILD": pkgbuild})
    assert_one_compile_and_one_link(guarded(tmp_path, "--", "makepkg", "-d", prefix=unprivileged()))


@needs("bwrap")
def test_without_a_working_c_compiler_the_job_count_is_cautious(tmp_path, warm_cache):
    shutil.rmtree(warm_cache)
    no_headers = unprivileged("--tmpfs", "/usr/include")
    done = guarded(tmp_path, "--memory", "5G", "-j8", "--", "printenv", "MAX_JOBS", prefix=no_headers)
    assert done.stdout == "1\n"
    assert "The build runs unguarded" in done.stderr


@needs("dpkg-buildpackage")
def test_dpkg_buildpackage(tmp_path):
    person = "Test Maintainer <maintainer@example.org>"
    date = "Mon, 01 Jan 2024 00:00:00 +0000"
    debian = {
        "debian/control": f"Source: app\nMaintainer: {person}\n\nPackage: app\nArchitecture: any\n",
        "debian/changelog": f"app (1) sid; urgency=low\n\n  * New.\n\n -- {person}  {date}\n",
        "debian/rules": "#!/usr/bin/make -f\nbuild:\n\t@echo options $(DEB_BUILD_OPTIONS)\n\t$(MAKE)\n",
    }
    write_tree(tmp_path, {**MAKE, **debian})
    (tmp_path / "debian/rules").chmod(0o755)
    done = guarded(tmp_path, "-j5", "--", "dpkg-buildpackage", "-d", "--rules-target=build")
    assert_one_compile_and_one_link(done)
    assert "options parallel=5" in done.stdout
