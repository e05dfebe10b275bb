"""Debian and Ubuntu archives."""
