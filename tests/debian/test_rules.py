import codecs
from pathlib import Path

import pytest

from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.packaging import BuildContext, Certainty, Role
from pkgtools.core.values import HOLE
from pkgtools.distros.debian.architectures import architecture
from pkgtools.distros.debian.reader import read_packaging
from pkgtools.roots.open import open_roots
from tests.make.oracle import probe, probed
from tests.roots.archives import Deb, base_system, write_chroot
from tests.support import call, needs, write_tree

CONTROL = """\
Source: demo
Build-Depends: debhelper-compat (= 13),
 llvm-21-dev

Package: demo
Architecture: linux-any

Package: demo-doc
Architecture: all
Build-Profiles: <!nodoc>
"""
CHANGELOG = """\
demo (1:2.0+dfsg-3) unstable; urgency=medium

  * Move on. (Closes: #123456)

 -- A Maintainer <a@example.org>  Fri, 02 Dec 2022 02:19:53 +0100
"""
DH = "\n%:\n\tdh $@\n"


@pytest.fixture
def read(tmp_path):
    def read_rules(rules, root=None, files=(), **context):
        tree = {"debian/control": CONTROL, "debian/changelog": CHANGELOG, "debian/rules": rules}
        return read_packaging(
            write_tree(tmp_path / "demo", tree | dict(files)), BuildContext(**context), root
        )

    return read_rules


@pytest.fixture
def root(tmp_path):
    files = {
        "/usr/bin/hipcc": "",
        "/usr/bin/rocm-target-arch": "",
        "/usr/lib/llvm-21/bin/clang": "",
        "/usr/lib/llvm-22/bin/clang": "",
        "/usr/share/demo/vars.mk": "FROM_ROOT = yes\n",
        "/usr/share/pkg-rocm-tools/data/build-targets/unstable": "# note\ngfx90a\ngfx1100\n",
    }
    chroot = write_chroot(tmp_path / "chroot", [*base_system(), Deb("dpkg"), Deb("hipcc", "7.2.4-1", files)])
    for name in files:
        (chroot / name.lstrip("/")).chmod(0o755)
    return open_roots("debian", root=str(chroot), offline=True).for_build(())


def value(packaging, name="X"):
    return next(v.value.masked.replace(HOLE, "?") for v in packaging.variables if v.name == name)


def ran(packaging):
    return {command.words[1].text for command in packaging.commands if command.words[0].text == "run"}


IDIOMS = [
    "$(shell dpkg-architecture -qDEB_HOST_MULTIARCH) $(shell dpkg-architecture --query DEB_HOST_ARCH_BITS)",
    "$(shell dpkg-architecture -ilinux-any && echo yes)",
    "$(shell dpkg-parsechangelog -S Version) $(shell dpkg-parsechangelog --show-field=timestamp)",
    "$(shell dpkg-parsechangelog)",
    "$(shell dpkg-parsechangelog -l$(CURDIR)/debian/changelog | awk '/^Source:/ {print $$2}')",
    "$(shell sed -n -r '/^Build/,/^$$/s/.*llvm-([0-9]+)-dev.*/\\1/p' debian/control)",
    "$(shell grep ^Package debian/control | cut -d' ' -f2 | tr a-z A-Z)",
    "$(shell dpkg --compare-versions 1.10 gt 1.9; echo $$?)",
    "$(shell dpkg-vendor --derives-from Debian && echo yes)",
    "$(DEB_SOURCE) $(DEB_VERSION_UPSTREAM) $(DEB_VERSION_EPOCH_UPSTREAM) $(DEB_VERSION_UPSTREAM_REVISION)",
    "$(CC) $(CXX) $(CC_FOR_BUILD) $(STRIP) $(DEB_DISTRIBUTION)",
    "$(wildcard debian/c* debian/none) $(file <debian/changelog)",
]


@needs("make", "dpkg-architecture")
def test_dpkgs_variables_and_shell_idioms_are_what_real_programs_give(read):
    names = [f"X{index}" for index in range(len(IDIOMS))]
    rules = "include /usr/share/dpkg/default.mk /usr/share/dpkg/buildtools.mk\n"
    rules += "".join(f"{name} = {idiom}\n" for name, idiom in zip(names, IDIOMS, strict=True))
    arch = architecture(call("dpkg", "--print-architecture").stdout)
    packaging = read(rules, arch=arch.name)
    done = call(
        *("make", "-f", "debian/rules", "-f", "-", "none"),
        input=probe(names) + "none:;",
        cwd=packaging.directory,
        env=arch.variables(),
    )
    assert {name: value(packaging, name) for name in names} == probed(done.stdout, names)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("$(shell command -v hipcc)|$(shell which nvcc)", "/usr/bin/hipcc|"),
        (
            "$(lastword $(wildcard /usr/lib/llvm-*/bin/clang))|$(wildcard /opt/rocm)",
            "/usr/lib/llvm-22/bin/clang|",
        ),
        ("$(realpath /bin/hipcc /nowhere)", "/usr/bin/hipcc"),
        ("$(shell rocm-target-arch --sep ';')", "gfx90a;gfx1100"),
        ("$(shell dpkg-query -W -f '$${Version}' hipcc)|$(shell dpkg-query -Wf '$${Version}' x)", "7.2.4-1|"),
        ("$(shell rocm-target-arch --sep ,)\nexport ROCM_TARGET_ARCH_FIXED = gfx803 gfx906", "gfx803,gfx906"),
        (
            "$(shell command -v clang)\nexport PATH := /usr/lib/llvm-22/bin:$(PATH)",
            "/usr/lib/llvm-22/bin/clang",
        ),
        ("$(FROM_ROOT)", "yes"),
    ],
)
def test_the_root_answers_and_without_one_nothing_is_assumed(read, root, text, expected):
    rules = f"-include /usr/share/demo/vars.mk\nX = {text}\n"
    assert value(read(rules, root)) == expected
    assert set(value(read(rules))) <= set("?| ")


@pytest.mark.parametrize(
    ("text", "context", "expected"),
    [
        ("$(DEB_HOST_MULTIARCH)", {"arch": "aarch64"}, "aarch64-linux-gnu"),
        ("$(filter nocheck,$(DEB_BUILD_OPTIONS))", {}, ""),
        ("$(filter no%,$(DEB_BUILD_OPTIONS) $(DEB_BUILD_PROFILES))", {"profiles": {"nodoc"}}, "nodoc nodoc"),
        ("-j$(or $(patsubst parallel=%,%,$(filter parallel=%,$(DEB_BUILD_OPTIONS))),1)", {}, "-j?"),
        ("$(filter parallel=1,$(DEB_BUILD_OPTIONS))", {}, "?"),
        ("$(shell dpkg-vendor --is ubuntu && echo yes || echo no)", {"distro": "ubuntu"}, "yes"),
        ("$(shell dpkg-vendor --is ubuntu && echo yes || echo no)", {"distro": "debian"}, "no"),
        ("$(shell dh_listpackages)", {"profiles": {"nodoc"}}, "demo"),
        ("$(wildcard debian/tmp/usr/lib/*.so)", {}, "?"),
        ("$(CURDIR)/debian/tmp $(CFLAGS)", {}, "?/debian/tmp ?"),
    ],
)
def test_values_follow_the_build(read, text, context, expected):
    assert value(read(f"X = {text}\n", **context)) == expected


TARGETS = f"""{DH}
override_dh_auto_configure: helper
\trun configure
\t$(MAKE) -f debian/rules again
helper again get-orig-source:
\trun $@
execute_after_dh_auto_build-indep:
\trun docs
override_dh_auto_test-arch:
\trun tests
"""


def test_only_targets_that_the_build_reaches_count(read):
    always = {"configure", "helper", "again"}
    assert ran(read(TARGETS)) == always | {"docs", "tests"}
    assert ran(read(TARGETS, profiles={"nocheck", "nodoc"})) == always
    assert ran(read(TARGETS, arch="hurd-i386")) == always | {"docs"}
    assert ran(read("build:\n\trun build\noverride_dh_install:\n\trun never\n")) == {"build"}


def test_overrides_count_where_an_unread_include_may_call_dh(read):
    rules = (
        "include /usr/share/team.mk\nifeq (,$(DEB_BUILD_PROFILES))\noverride_dh_install:\n\trun it\nendif\n"
    )
    assert [(c.words[1].text, c.certainty) for c in read(rules).commands] == [("it", Certainty.ALWAYS)]
    assert read(rules + "clean:\n\ttrue\n").commands[-1].certainty is Certainty.MAYBE


def test_a_branch_is_chosen_by_the_root_and_is_only_possible_without_one(read, root):
    rules = (
        "ifneq (,$(shell command -v hipcc))\nexport CC = /usr/bin/clang-21\nelse\nexport CC = gcc-14\nendif\n"
    )

    def uses(packaging):
        return {
            (u.value.text, u.span.line, u.certainty)
            for u in packaging.path_uses
            if u.via == "CC" and u.value.text
        }

    assert uses(read(rules, root)) == {("/usr/bin/clang-21", 2, Certainty.ALWAYS)}
    assert uses(read(rules)) == {("/usr/bin/clang-21", 2, Certainty.MAYBE), ("gcc-14", 4, Certainty.MAYBE)}


def test_includes_prerequisites_and_shell_commands_are_inputs(read):
    rules = "include /usr/share/a.mk\nX := $(shell llvm-config-19 --bindir)\nbuild: /usr/src/b\n\t-/opt/c\n"
    uses = {(u.value.text, u.span.line, u.tolerant) for u in read(rules).path_uses if u.role is Role.READ}
    assert uses >= {
        ("/usr/share/a.mk", 1, False),
        ("llvm-config-19", 2, True),
        ("/usr/src/b", 3, False),
        ("/opt/c", 4, True),
    }


def test_a_target_exports_to_its_own_recipe(read):
    packaging = read("build: export V = 19\nbuild:\n\trun llc-$$V\nclean:\n\trun x$$V\n")
    assert ran(packaging) == {"llc-19", None}
    assert [(v.name, v.scope, v.exported) for v in packaging.variables] == [("V", "build", True)]


def test_a_value_from_an_included_file_points_into_that_file(read):
    packaging = read("include $(CURDIR)/debian/*.mk\nX = clang-$(V)\n", files={"debian/v.mk": "\nV = 21\n"})
    span = next(v for v in packaging.variables if v.name == "X").value.fragments[-1].span
    assert (span.file, span.line, packaging.files[span.file][span.start : span.end]) == (
        "debian/v.mk",
        2,
        "21",
    )


def test_nothing_is_run_and_nothing_outside_the_package_is_read(read, tmp_path):
    write_tree(tmp_path, {"outside.mk": "Y = leaked\n", "demo/debian/rules": ""})
    (tmp_path / "demo/debian/link.mk").symlink_to(tmp_path / "outside.mk")
    packaging = read(
        f"include debian/link.mk ../outside.mk {tmp_path}/outside.mk\n"
        f"X := $(Y)$(shell cat ../outside.mk)$(file <debian/link.mk)\n"
        f"Z := $(shell touch {tmp_path}/ran)$(file >{tmp_path}/ran,x)\n"
    )
    assert (value(packaging), len(packaging.unchecked)) == ("???", 3)
    assert not Path(tmp_path / "ran").exists()


def test_an_error_surfaces_only_where_make_would_meet_it(read):
    rules = (
        "unused = $(error never)\nifeq ($(DEB_HOST_ARCH),i386)\n$(error no GPU on $(DEB_HOST_ARCH))\nendif\n"
    )
    assert read(rules).stops == ()
    assert [(stop.span.line, stop.reason) for stop in read(rules, arch="i386").stops] == [
        (3, "no GPU on i386")
    ]


def test_a_file_with_no_lines_is_not_passed_in_silence(read):
    assert [item.reason for item in read("").unchecked] == ["the file is empty"]
    with pytest.raises(PkgtoolsError, match="carriage returns"):
        read(TARGETS.replace("\n", "\r"))


def test_loops_are_refused(read):
    with pytest.raises(PkgtoolsError, match="debian/rules includes itself"):
        read("include debian/rules\n")
    with pytest.raises(PkgtoolsError, match="rules:1: the recursive variable PATH refers to itself"):
        read("export PATH = /opt/bin:$(PATH)" + DH)
    assert "refers to itself" in read("UNUSED = $(UNUSED)" + DH).unchecked[0].reason


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("latin-1"),
        lambda text: text.encode("utf-16"),
        lambda text: text.rstrip().encode(),
    ],
)
def test_files_as_people_save_them(read, save):
    rules = "# café\nX = a \\\n b" + TARGETS
    clean = read(rules)
    saved = read(save(rules), files={"debian/control": save(CONTROL), "debian/changelog": save(CHANGELOG)})
    assert (saved.version, saved.dependencies, saved.variables) == (
        clean.version,
        clean.dependencies,
        clean.variables,
    )
    assert ran(saved) == ran(clean)
