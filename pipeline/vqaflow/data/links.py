"""A run's links to the downloaded archives, which all runs share."""

import os
from pathlib import Path


def link(name: str, links: Path, folder: Path) -> None:
    (links / name).unlink(missing_ok=True)
    (links / name).symlink_to(os.path.relpath(folder.resolve() / name, links.resolve()))


def mend_links(links: Path, folder: Path) -> None:
    """Follows archives that were moved to `folder`."""
    for file in links.glob("*.zip"):
        if not file.exists() and (folder / file.name).exists():
            link(file.name, links, folder)
