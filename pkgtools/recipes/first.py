"""A first recipe for a source tree."""

import json
import re

from pkgtools.recipes.detect import Detected
from pkgtools.recipes.model import FORMAT

_DEBIAN_NAMES = {
    "cmake": "cmake",
    "ninja": "ninja-build",
    "cython": "cython3",
    "flit-core": "flit",
    "pyyaml": "python3-yaml",
}
_ARCH_NAMES = {
    "cmake": "cmake",
    "ninja": "ninja",
    "cython": "cython",
    "torch": "python-pytorch",
    "pyyaml": "python-yaml",
    "meson-python": "meson-python",
    "pybind11": "pybind11",
}


def first_recipe(found: Detected) -> tuple[str, list[str]]:
    """Its text, and the keys that a person still has to fill in."""
    guesses = {"version": "0.1.0", "summary": f"The {found.name} project"}
    keys: dict[str, object] = {
        "format": FORMAT,
        "name": found.name,
        "version": found.version,
        "summary": " ".join(found.summary.split()),
        "homepage": found.homepage,
        "license": found.license,
        "license-file": found.license_file,
        "copyright": found.copyright,
        "build-system": found.build_system,
        "backends": found.backends,
    }
    lines = []
    for key, value in keys.items():
        if value:
            lines.append(f"{key} = {_toml(value)}")
        elif key in guesses:
            lines.append(f"{key} = {_toml(guesses[key])}  # FIXME: a guess")
        elif key != "license-file":
            lines.append(f'# {key} = ""')
    lines += [
        '# description = ""',
        f'# smoke-test = "{found.name} --version"',
        "",
        "# Without a source, the packaging builds the tree that it lies in.",
        "# [source]",
        f'# url = "https://example.org/{found.name}-{{version}}.tar.gz"',
    ]
    lines += _table("options", found.options)
    names = [
        re.split(r"[^\w.-]", requirement)[0].lower().replace("_", "-")
        for requirement in found.python_requirements
    ]
    lines += _table("debian", {"build-depends": [_DEBIAN_NAMES.get(n, f"python3-{n}") for n in names]})
    lines += _table("arch", {"build-depends": [_ARCH_NAMES.get(n, f"python-{n}") for n in names]})
    if "torch" in names:
        # Left alone, an extension is compiled for the GPU of the machine that builds it.
        for backend, setting in (
            ("cuda", 'TORCH_CUDA_ARCH_LIST = "{cuda-arch-list}"'),
            ("rocm", 'PYTORCH_ROCM_ARCH = "{gpu-targets}"'),
        ):
            lines += ["", "[[when]]", f'backend = "{backend}"', f"environment = {{ {setting} }}"]
    missing = [key for key in ("version", "summary", "license", "copyright") if not keys[key]]
    return "\n".join(lines) + "\n", missing


def _table(name: str, keys: dict[str, str | bool] | dict[str, list[str]]) -> list[str]:
    return ["", f"[{name}]", *(f"{key} = {_toml(value)}" for key, value in keys.items())]


def _toml(value: object) -> str:
    # TOML's strings, lists and booleans are written as JSON's are.
    return json.dumps(value, ensure_ascii=False)
