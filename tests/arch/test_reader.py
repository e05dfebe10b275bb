import pytest

from pkgtools.core.packaging import BuildContext, Certainty, Role
from pkgtools.distros.arch.pkgbuild import UnknownValueError, parse_pkgbuild
from pkgtools.distros.arch.reader import read_dependencies, read_packaging
from tests.bash.evaluation import DictRoot, shown
from tests.support import write_tree

TEXT = """\
pkgbase=demo
pkgname=(demo demo-rocm)
_llvm=21
pkgver=2.0 pkgrel=3 epoch=1
arch=(x86_64 aarch64)
depends=(glibc "llvm-libs>=$_llvm")
makedepends=(cmake)
makedepends_x86_64=('cuda=12.9')
checkdepends=(pytest)
options=(!lto)
options+=(!debug)
_environment() {
  export HIP_DEVICE_LIB_PATH=/opt/rocm/lib/llvm/lib/clang/$_llvm/amdgcn/bitcode
  [[ $CARCH == aarch64 ]] && export CC=/opt/arm/bin/gcc
  export CUDA_HOME=$CUDA_PATH
}
_unused() { /opt/never/bin/tool; }
build() {
  _environment
  msg2 building
  cd "$srcdir/demo" || return 1
  cmake -DCMAKE_INSTALL_PREFIX=/opt/demo
}
check() { /usr/bin/pytest; }
package_demo() { install -D a "$pkgdir/usr/lib/$pkgname"; }
package_demo-rocm() { echo "$HIP_DEVICE_LIB_PATH"; }
"""
X86 = BuildContext(distro="arch")
CUDA_PROFILE = """export CUDA_PATH=/opt/cuda
append_path '/opt/cuda/bin'
append_path '/opt/cuda/absent'
export NVCC_CCBIN='/usr/bin/g++-14'
"""


@pytest.fixture
def folder(tmp_path):
    return write_tree(tmp_path, {"PKGBUILD": TEXT})


def names(dependencies):
    return [dependency.alternatives[0].name for dependency in dependencies]


def inputs(packaging):
    return {shown(use.value): use for use in packaging.path_uses if use.role is Role.READ}


def test_dependencies_follow_the_architecture_and_nocheck(folder):
    dependencies = read_dependencies(folder, X86)
    assert names(dependencies) == ["glibc", "llvm-libs", "cmake", "cuda", "pytest"]
    cuda = dependencies[3].alternatives[0]
    assert (cuda.operator, cuda.version, TEXT[cuda.span.start : cuda.span.end]) == ("=", "12.9", "cuda=12.9")
    arm = BuildContext(arch="arm64", profiles=frozenset({"nocheck"}))
    assert names(read_dependencies(folder, arm)) == ["glibc", "llvm-libs", "cmake"]
    on_arm = inputs(read_packaging(folder, arm))
    assert "/opt/arm/bin/gcc" in on_arm and "/usr/bin/pytest" not in on_arm


def test_inputs_are_what_the_build_reaches(folder):
    packaging = read_packaging(folder, X86)
    assert (packaging.name, packaging.version) == ("demo", "1:2.0-3")
    bitcode = "/opt/rocm/lib/llvm/lib/clang/21/amdgcn/bitcode"
    found = inputs(packaging)
    assert {text for text in found if text.startswith("/")} == {bitcode, "/usr/bin/pytest"}
    assert [fragment.span.line for fragment in found[bitcode].value.fragments] == [13, 3, 13]
    assert found["cmake"].certainty is Certainty.ALWAYS and "msg2" not in found
    assert [v.value.text for v in packaging.variables if v.name == "options"][-1] == "!lto !debug"


def test_package_functions_start_from_the_top_level(folder):
    commands = {c.scope: [shown(word) for word in c.words] for c in read_packaging(folder, X86).commands}
    assert commands["package_demo"][-1] == "/build/demo/pkg/demo/usr/lib/demo"
    assert commands["package_demo-rocm"] == ["echo", "?"]


def test_the_roots_profile_sets_variables(folder):
    root = DictRoot({"/etc/profile.d/cuda.sh": CUDA_PROFILE, "/opt/cuda/bin/nvcc": None})
    packaging = read_packaging(folder, X86, root)
    variables = {variable.name: shown(variable.value) for variable in packaging.variables}
    assert (variables["NVCC_CCBIN"], variables["PATH"]) == ("/usr/bin/g++-14", "?:/opt/cuda/bin")
    assert inputs(packaging)["/opt/cuda"].span[:2] == ("PKGBUILD", 15)
    assert list(packaging.files) == ["PKGBUILD"]


def test_a_profile_known_by_name_only_leaves_its_variables_unknown(folder):
    packaging = read_packaging(folder, X86, DictRoot({"/etc/profile.d/cuda.sh": None}))
    assert [v.value.text for v in packaging.variables if v.name == "CUDA_HOME"] == [None]


def test_what_cannot_be_followed_is_unchecked(tmp_path):
    text = "pkgname=a\nmakedepends=(b)\ngrep -q x /proc/cpuinfo && makedepends+=(c)\n"
    text += "build() {\n. /opt/vars.sh\nmake\n}\n"
    packaging = read_packaging(write_tree(tmp_path, {"PKGBUILD": text}), X86)
    assert names(packaging.dependencies) == ["b", "c"]
    assert sorted(entry.span.line for entry in packaging.unchecked) == [3, 5]
    assert {"/opt/vars.sh", "make"} <= inputs(packaging).keys()


def test_an_exit_that_is_surely_reached_stops_the_build(tmp_path):
    write_tree(tmp_path, {"PKGBUILD": "pkgname=a\nbuild() {\n  [[ -x /opt/cuda/bin/nvcc ]] || exit 1\n}\n"})
    assert [stop.span.line for stop in read_packaging(tmp_path, X86, DictRoot({})).stops] == [3]
    for root in (None, DictRoot({"/opt/cuda/bin/nvcc": None})):
        assert not read_packaging(tmp_path, X86, root).stops


def test_assignments_give_editors_their_places():
    text = "_v=1.0\npkgver=0\npkgver=\"$_v\"\nsums=('a'\n  {b,c})\nsums+=(d)\n"
    text += "if false; then pkgver=9; fi\nx=$(date)\n"
    pkgbuild = parse_pkgbuild(text)

    def at(span):
        return text[span.start : span.end]

    assert [at(a.value_span) for a in pkgbuild.assignments if a.name == "pkgver"] == ["0", '"$_v"']
    assert pkgbuild.values("pkgver")[0].span[1:] == (1, 3, 6)
    first, second = (a for a in pkgbuild.assignments if a.name == "sums")
    assert ([at(span) for span in first.element_spans], len(first.values)) == (["'a'", "{b,c}"], 3)
    assert (at(second.span), second.append) == ("sums+=(d)", True)
    assert (pkgbuild.strings("sums"), pkgbuild.string("epoch")) == (("a", "b", "c", "d"), "")
    with pytest.raises(UnknownValueError, match="PKGBUILD:8: x cannot be known"):
        pkgbuild.string("x")
