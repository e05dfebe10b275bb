"""Small projects, and ways to look at what was rendered for them."""

import json

from debian.deb822 import Deb822

from tests.support import call, unprivileged

NASTY = """it's $(id) "x" `id` ${HOME} \\ # 100% é"""

MESON = {
    "meson.build": """project('greet', 'c', version: '2.1', license: 'MIT')
test('runs', executable('greet', 'greet.c', install: true, c_args: '-DWORD="@0@"'.format(get_option('word'))))
install_headers('greet.h')
""",
    "meson_options.txt": "option('word', type: 'string', value: 'hello')\n",
    "greet.c": '#include <stdio.h>\nint main(void) { puts(WORD " world"); }\n',
    "greet.h": "",
    "patches/moon.patch": "--- a/greet.c\n+++ b/greet.c\n@@ -1,2 +1,2 @@\n #include <stdio.h>\n"
    '-int main(void) { puts(WORD " world"); }\n+int main(void) { puts(WORD " moon"); }\n',
}

PYTHON = {
    "pyproject.toml": """[build-system]
requires = ["setuptools", "wheel"]
build-backend = "setuptools.build_meta"
[project]
name = "Tiny_Sum"
version = "0.3"
description = "Adds two numbers"
[tool.setuptools]
packages = ["tiny_sum"]
""",
    "tiny_sum/__init__.py": "def add(a, b):\n    return a + b\n",
}

SYSTEM_PATH = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


def recipe(more="", **keys):
    keys = {"name": "demo", "version": "1.0", "summary": "A demo", "build_system": "cmake", **keys}
    return (
        "".join(f"{k.replace('_', '-')} = {json.dumps(v)}\n" for k, v in keys.items() if v is not None) + more
    )


def control(folder):
    return list(Deb822.iter_paragraphs((folder / "debian/control").read_text(), use_apt_pkg=False))


def build_depends(folder):
    return [
        relation.strip() for relation in control(folder)[0]["Build-Depends"].split(",") if relation.strip()
    ]


def rules_environment(folder, **env):
    """What real make exports to the commands of debian/rules."""
    printed = call(
        "make", "-s", "-f", "debian/rules", "--eval", "dump:; @env -0", "dump", cwd=folder, env=env
    )
    return dict(line.split("=", 1) for line in printed.stdout.split("\0") if line)


def pkgbuild_environment(folder, **env):
    """What real bash exports to build()."""
    printed = call("bash", "-c", "source PKGBUILD; _environment; env -0", cwd=folder, env=env)
    return dict(line.split("=", 1) for line in printed.stdout.split("\0") if line)


def makepkg(folder, *arguments, binds=(), check=True):
    return call(
        *unprivileged(*binds),
        "makepkg",
        *arguments,
        cwd=folder,
        env={**SYSTEM_PATH, "PKGEXT": ".pkg.tar"},
        check=check,
    )


def build_debs(folder):
    call("dpkg-buildpackage", "-us", "-uc", "-d", cwd=folder, env=SYSTEM_PATH)
    return {deb.name.partition("_")[0]: deb for deb in folder.parent.glob("*.deb")}


def snapshot(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
