"""What a source tree says about itself, read without running any of it."""

import os
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pkgtools.core.edits import inside
from pkgtools.core.errors import PkgtoolsError
from pkgtools.core.text import read_text

MAX_FILES = 50_000

_SKIPPED_FOLDERS = {"build", "debian", "node_modules", "third_party", "vendor", "venv"}
_SIGNS = {
    "rocm": r"\bHIP\b|\bhipcc\b|find_package\s*\(\s*hip\b",
    "cuda": r"(?:project|enable_language|add_languages)\s*\([^()]*\b(?i:cuda)\b|CUDAToolkit|CUDAExtension",
    "xpu": r"-fsycl|IntelSYCL|SyclExtension",
}
_SUFFIXES = {".hip": "rocm", ".cu": "cuda"}
_SWITCHES = {"rocm": "hip|rocm", "cuda": "cuda", "xpu": "sycl|xpu"}
_LICENSES = (
    ("Apache-2.0", r"Apache License,? Version 2\.0"),
    ("MPL-2.0", r"Mozilla Public License,? Version 2\.0"),
    ("LGPL-3.0-only", r"^GNU LESSER GENERAL PUBLIC LICENSE Version 3"),
    ("LGPL-2.1-only", r"^GNU LESSER GENERAL PUBLIC LICENSE Version 2\.1"),
    ("GPL-3.0-only", r"^GNU GENERAL PUBLIC LICENSE Version 3"),
    ("GPL-2.0-only", r"^GNU GENERAL PUBLIC LICENSE Version 2"),
    ("MIT", r"Permission is hereby granted, free of charge|^(The )?MIT License"),
    ("BSD-3-Clause", r"Redistribution and use in source.*Neither the name"),
    ("BSD-2-Clause", r"Redistribution and use in source"),
)


@dataclass
class Detected:
    build_system: str
    name: str = ""
    version: str = ""
    summary: str = ""
    homepage: str = ""
    license: str = ""
    license_file: str = ""
    copyright: str = ""
    backends: list[str] = field(default_factory=list)
    options: dict[str, str | bool] = field(default_factory=dict)
    python_requirements: list[str] = field(default_factory=list)


def detect(directory: Path) -> Detected:
    def text(name: str) -> str:
        return read_text(inside(directory, name)) if (directory / name).is_file() else ""

    pyproject = _toml(text("pyproject.toml"), directory)
    cmake, meson = (re.sub(r"(?m)^\s*#.*", "", text(name)) for name in ("CMakeLists.txt", "meson.build"))
    setup = text("setup.py") + text("setup.cfg")
    # A pyproject.toml that only configures tools does not make a Python project.
    if "build-system" in pyproject or (not (cmake or meson) and ("project" in pyproject or setup)):
        found = _python(pyproject, setup)
    elif cmake:
        found = _cmake(cmake)
    elif meson:
        found = _meson(meson, text("meson.options") + text("meson_options.txt"))
    else:
        raise PkgtoolsError(
            f"{directory.resolve()} holds no CMakeLists.txt, meson.build, pyproject.toml or setup.py",
            hint="run this at the top of a CMake, Meson or Python project",
        )
    found.name = re.sub(r"[^a-z0-9+.]+", "-", (found.name or directory.resolve().name).lower()).strip("-+.")
    signs = {backend for backend, sign in _SIGNS.items() if re.search(sign, cmake + meson + setup)}
    signs |= {_SUFFIXES[suffix] for suffix in _suffixes(directory) if suffix in _SUFFIXES}
    signs |= {backend for backend in _SWITCHES if f"{{is-{backend}}}" in found.options.values()}
    always_on_gpu = re.search(r"\bproject\s*\([^()]*(\b(CUDA|HIP)\b(?![^\"()]*\")|'cuda')", cmake + meson)
    found.backends = [*([] if always_on_gpu and signs else ["cpu"]), *(b for b in _SIGNS if b in signs)]
    for name in ("LICENSE", "LICENSE.txt", "LICENSE.md", "LICENCE", "COPYING"):
        if not found.license_file and (content := text(name)):
            _read_license(found, name, content)
    return found


def _toml(text: str, directory: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise PkgtoolsError(
            f"{directory / 'pyproject.toml'} is not valid TOML: {error}", hint="mend it"
        ) from error


def _first(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    return next((group for group in match.groups() if group), "") if match else ""


def _cmake(text: str) -> Detected:
    project = _first(r'(?i)(?<!\w)project\s*\(((?:"[^"]*"|[^()"])*)\)', text)
    version = _first(r'\bVERSION\s+"?(\d[\w.]*)', project) or ".".join(
        re.findall(r'(?i)set\s*\(\s*\w*VERSION_(?:MAJOR|MINOR|PATCH)\s+"?(\d+)', text)[:3]
    )
    found = Detected(
        "cmake",
        name=_first(r'^\s*"?([\w.+-]+)', project),
        version=version,
        summary=_first(r'\bDESCRIPTION\s+"([^"$]*)"', project),
        homepage=_first(r'\bHOMEPAGE_URL\s+"?([^"\s$]*)', project),
    )
    found.options = _switches(re.findall(r"(?i)(?<!\w)option\s*\(\s*(\w+)", text))
    for name in re.findall(r"(?i)\bset\s*\(\s*(\w+_BACKEND)\s+\"?cpu\b", text):
        found.options[name] = "{backend}"
    return found


def _meson(text: str, options: str) -> Detected:
    project = _first(r"\bproject\s*\(((?:'[^']*'|[^()'])*)", text)
    return Detected(
        "meson",
        name=_first(r"^\s*'([^']+)'", project),
        version=_first(r"(?<!\w)version\s*:\s*'(\d[^']*)'", project),
        license=_first(r"\blicense\s*:\s*\[?\s*'([^']+)'", project),
        options=_switches(re.findall(r"option\s*\(\s*'([\w-]+)'[^()]*'boolean'", options)),
    )


def _python(pyproject: dict[str, Any], setup: str) -> Detected:
    def get(*keys: str) -> Any:
        value: Any = pyproject
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return value

    def setting(key: str, *places: Any) -> str:
        written = _first(
            rf"""(?m)(?<![\w.]){key}\s*=\s*(?:"([^"\n]*)"|'([^'\n]*)')|^{key}\s*=\s*([^\s"'].*)""", setup
        )
        return next(
            (place for place in (*places, get("tool", "poetry", key)) if isinstance(place, str)), written
        )

    requires = get("build-system", "requires")
    return Detected(
        "python",
        name=setting("name", get("project", "name")),
        version=_first(r"^(\d[\w.+]*)$", setting("version", get("project", "version"))),
        summary=setting("description", get("project", "description")),
        homepage=setting("url", get("project", "urls", "Homepage"), get("project", "urls", "homepage")),
        license=_first(
            r"^([\w.+ -]{1,60})$",
            setting("license", get("project", "license"), get("project", "license", "text")),
        ),
        python_requirements=[str(r) for r in requires] if isinstance(requires, list) else ["setuptools"],
    )


def _switches(names: list[str]) -> dict[str, str | bool]:
    """The project's options that turn a backend on, or tune the build to the builder's CPU."""
    options: dict[str, str | bool] = {}
    for backend, words in _SWITCHES.items():
        named = [name for name in names if re.search(rf"(?i)(^|[_-])({words})$", name)]
        options |= {min(named, key=len): f"{{is-{backend}}}"} if named else {}
    return options | {name: False for name in names if re.search(r"(?i)[_-]native(_arch)?$", name)}


def _suffixes(directory: Path) -> Iterator[str]:
    seen = 0
    for _, folders, files in os.walk(directory):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SKIPPED_FOLDERS)
        yield from (os.path.splitext(name)[1] for name in files)
        seen += len(files) + 1
        if seen > MAX_FILES:
            return


def _read_license(found: Detected, name: str, content: str) -> None:
    words = " ".join(content[:20_000].split())
    found.license_file = name
    found.license = found.license or next((spdx for spdx, sign in _LICENSES if re.search(sign, words)), "")
    # The GPL's own text carries the copyright of the license, not of the program.
    holder = _first(r"(?im)^\s*Copyright\s+(?:\(c\)|©)?\s*(\d{4}.*)", content)
    found.copyright = "" if "Free Software Foundation" in holder else holder.strip()
