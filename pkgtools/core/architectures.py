"""Debian's names of architectures, and pacman's where they differ."""

PACMAN_ARCHES = {
    "amd64": "x86_64",
    "arm64": "aarch64",
    "armhf": "armv7h",
    "i386": "i686",
    "ppc64el": "powerpc64le",
}
