import sys
from typing import Annotated

import typer
from typer import Option


def launcher(
    remove: Annotated[bool, Option("--remove", help="Take the launcher away again.")] = False,
) -> None:
    """Install a desktop icon that opens the start page, with no terminal."""
    from fetometry.review.start.launcher import install, launcher_for, uninstall

    own = launcher_for(sys.platform)
    if remove:
        lines = [f"Removed {place}" for place in uninstall(own)] or ["There is no launcher."]
    else:
        lines = [f"Installed {place}" for place in install(own)]
        lines.append("Click fetometry among your applications to open the start page.")
    typer.echo("\n".join(lines))
