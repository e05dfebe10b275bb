"""The options that say what is built."""

import click

from pkgtools.cli.options import Callback


def recipe_options(command: Callback) -> Callback:
    """Adds `--recipe`, passed as `recipe_name`, and `--pkg-version`."""
    version = click.option("--pkg-version", metavar="VERSION", help="The version of the software.")
    recipe = click.option(
        "--recipe",
        "recipe_name",
        metavar="NAME|FILE",
        help="Default: pkgtools.toml, else the built-in pytorch.",
    )
    return recipe(version(command))
