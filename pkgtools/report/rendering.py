"""What a render chose, and why."""

from pkgtools.render.plan import Rendering


def choices_text(rendering: Rendering) -> str:
    lines = []
    for build in rendering.builds:
        lines.append(
            f"{build.document.name}{build.flavour} {build.version.upstream}, from {build.recipe.label}"
        )
        width = max(len(choice.part) for choice in build.target.choices)
        lines += [
            f"  {choice.part:<{width}}  {choice.value}  ({choice.reason})" for choice in build.target.choices
        ]
    return "\n".join(lines)
