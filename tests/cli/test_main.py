import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import pkgtools as library
from pkgtools.cli.main import COMMANDS
from tests.support import REPOSITORY, call, needs

BIN = Path(sys.executable).parent
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]


@pytest.mark.parametrize("name", ["", *COMMANDS])
def test_every_help_has_examples(pkgtools, name):
    result = pkgtools(*name.split(), "--help")
    assert (result.exit_code, "Example" in result.stdout) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "suggested"),
    [
        ("rendr", "render"),
        ("render --rocn 7.2", "--rocm"),
        ("render --distro ubunut", "ubuntu"),
        ("render --suite resolut", "resolute"),
        ("render --recipe pytroch", "pytorch"),
        ("jobs --format jsno", "json"),
    ],
)
def test_a_slip_gets_a_suggestion(pkgtools, tmp_path, monkeypatch, arguments, suggested):
    monkeypatch.chdir(tmp_path)
    result = pkgtools(*arguments.split())
    assert (result.exit_code, suggested in result.stderr, list(tmp_path.iterdir())) == (2, True, [])


@needs("bash")
def test_bash_completes_flags():
    script = """eval "$(pkgtools completion bash)"
    COMP_WORDS=(pkgtools render --ro); COMP_CWORD=2; _pkgtools_completion pkgtools; echo "${COMPREPLY[@]}" """
    assert call("bash", "-c", script, env={"PATH": f"{BIN}:/usr/bin:/bin"}).stdout == "--rocm\n"


def test_the_wheel_renders_outside_the_checkout(tmp_path):
    call(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, REPOSITORY)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    for flags, written in (
        ("ubuntu --rocm 7.2", "debian/rules"),
        ("arch --cuda 12.9", ".SRCINFO"),
        ("script", "build.sh"),
    ):
        call(
            sys.executable,
            "-m",
            "pkgtools",
            "render",
            "-o",
            "../out",
            "--distro",
            *flags.split(),
            cwd=tmp_path / "site",
        )
        assert (tmp_path / "out" / written).is_file()


def test_the_demo_catches_the_stale_path_and_mends_it(tmp_path):
    printed = call(
        "sh", REPOSITORY / "examples/demo.sh", tmp_path / "demo", env={"PATH": f"{BIN}:/usr/bin:/bin"}
    )
    assert "error[missing-path]" in printed.stdout


def test_the_library(tmp_path):
    written = library.render_packaging(tmp_path / "p", library.Request(suite="resolute", rocm="7.2"))
    assert tmp_path / "p/debian/rules" in written
    (tmp_path / "root/usr/bin").mkdir(parents=True)
    report = library.validate_packaging(tmp_path / "p", root=tmp_path / "root")
    assert report.failed() and library.Severity.ERROR in {finding.severity for finding in report.findings}
    with pytest.raises(library.PkgtoolsError):
        library.render_packaging(tmp_path / "q", library.Request(cuda="12.9", gcc="15"))
    assert all(getattr(library, name) for name in library.__all__)


def test_a_closed_pipe_gives_no_traceback():
    process = subprocess.Popen([BIN / "pkgtools", "matrix"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.close()
    assert b"Traceback" not in process.stderr.read()
    process.wait()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
