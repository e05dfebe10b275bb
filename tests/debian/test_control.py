import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.packaging import BuildContext
from pkgtools.distros.debian.architectures import ARCHITECTURES, architecture
from pkgtools.distros.debian.control import parse_control
from pkgtools.distros.debian.reader import read_dependencies
from tests.support import call, needs, write_tree

CONTROL = """\
# a note
Source: demo
build-depends: debhelper-compat (= 13),
# clang-19,
 clang-21:native (>=
   1:21~) [linux-any] | gcc,
\tcatch2 <!nocheck>, llvm-21 [!amd64 !i386],
Build-Depends-Indep:
 doxygen (<< 2) <!nodoc> <pkg.demo.docs cross>,
 \t
Package: demo
Depends: ${misc:Depends}, libdemo1 (= ${binary:Version})
"""


def names(directory, **context):
    found = read_dependencies(directory, BuildContext(**context))
    return ["|".join(relation.name for relation in dependency.alternatives) for dependency in found]


def test_restrictions_follow_the_architecture_and_profiles(tmp_path):
    write_tree(tmp_path, {"debian/control": CONTROL})
    assert names(tmp_path) == ["debhelper-compat", "clang-21|gcc", "catch2", "doxygen"]
    assert names(tmp_path, arch="hurd-i386", profiles=frozenset({"nocheck", "nodoc"}))[1:] == [
        "gcc",
        "llvm-21",
    ]
    assert read_dependencies(tmp_path, BuildContext())[-1].alternatives[0][:3] == ("doxygen", "<", "2")


def test_spans_hold_the_written_text():
    control = parse_control(CONTROL)
    clang = control.build_depends()[1].alternatives[0]
    spans = (clang.span, clang.name_span, clang.version_span, control.binaries[0].field("package").span)
    assert [(CONTROL[span.start : span.end], span.line) for span in spans] == [
        ("clang-21:native (>=\n   1:21~) [linux-any]", 5),
        ("clang-21", 5),
        ("1:21~", 6),
        ("Package: demo", 11),
    ]
    assert control.binaries[0].clauses("Depends")[1].alternatives[0].version == "${binary:Version}"


def test_control_may_be_a_link_but_not_out_of_the_package(tmp_path):
    package = write_tree(tmp_path / "package", {"debian/control.rocm": CONTROL})
    (package / "debian/control").symlink_to("control.rocm")
    assert "catch2" in names(package)
    (package / "debian/control.rocm").rename(tmp_path / "outside")
    (package / "debian/control.rocm").symlink_to(tmp_path / "outside")
    with pytest.raises(PkgtoolsError, match="leads out"):
        names(package)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Source: a\nBuild-Depends: b\n c", "control:2: cannot read 'b c'"),
        ("Source: a\nBuild-Depends: b (>= )", "cannot read"),
        ("Source: a\n\n b", "control:3: this line is neither"),
        ("Source: a\nsource: b", "given twice"),
        ("Package: a", "source paragraph"),
        ("", "source paragraph"),
    ],
)
def test_bad_control_files_are_explained(text, message):
    with pytest.raises(PkgtoolsError, match=message):
        parse_control(text).build_depends()


WILDCARDS = ["amd64", "armhf", "any", "linux-any", "any-amd64", "any-arm", "hurd-any", "gnu-any-any", "x32"]
RELATION = st.builds(
    "{}{}{}{}".format,
    st.just("NAME"),
    st.sampled_from(["", " (>= 1:2~)", "(<<3)", ":any", ":native ( = 1 )"]),
    st.just("")
    | st.builds(
        lambda bang, wildcards: f" [{' '.join(bang + wildcard for wildcard in wildcards)}]",
        st.sampled_from(["", "!"]),
        st.lists(st.sampled_from(WILDCARDS), min_size=1, max_size=3),
    ),
    st.sampled_from(["", " <!nocheck>", " <nocheck !cross>", " <cross> <!nodoc>", "\n <!cross !nocheck>"]),
)
REDUCE = """
use Dpkg::Deps;
my ($field, $arch, @profiles) = @ARGV;
print deps_parse($field, build_dep => 1, reduce_restrictions => 1, host_arch => $arch,
                 build_profiles => [@profiles])->output();
"""


@needs("dpkg-architecture")
@settings(max_examples=25)
@given(
    st.lists(st.lists(RELATION, min_size=1, max_size=2), min_size=1, max_size=6),
    st.sampled_from(["amd64", "armhf", "x32", "hurd-i386"]),
    st.sets(st.sampled_from(["nocheck", "nodoc", "cross"])),
)
def test_the_same_relations_apply_as_for_dpkg(clauses, arch, profiles):
    field = ",\n ".join(
        " | ".join(clause).replace("NAME", f"p{index}") for index, clause in enumerate(clauses)
    )
    ours = [
        alternative.name
        for clause in parse_control(f"Source: a\nBuild-Depends: {field}\n").build_depends()
        for alternative in clause.alternatives
        if alternative.applies(architecture(arch), profiles)
    ]
    theirs = call("perl", "-e", REDUCE, field, arch, *profiles).stdout
    assert ours == [word.rstrip(",").partition(":")[0] for word in theirs.split() if word.startswith("p")]


@needs("dpkg-architecture")
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_architecture_variables_are_dpkgs(name):
    theirs = dict(line.split("=") for line in call("dpkg-architecture", "-f", "-a", name).stdout.split())
    ours = architecture(name).variables()
    assert {key: ours[key] for key in theirs if "_HOST_" in key}.items() <= theirs.items()


def test_an_unknown_architecture_gets_a_suggestion():
    assert architecture("x86_64").name == "amd64"
    with pytest.raises(PkgtoolsError, match="did you mean 'arm64'"):
        architecture("arm46")
