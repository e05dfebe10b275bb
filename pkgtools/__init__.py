"""Render, validate, guard and audit Debian and Arch packaging of GPU software."""

__version__ = "0.1.0"
