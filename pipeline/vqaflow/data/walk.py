"""Recursive directory listing that follows symbolic links and terminates on cycles."""

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path


def iter_files(root: Path) -> Iterator[Path]:
    """Yields the regular files below `root`.

    Each link to a directory is followed once, which bounds the traversal. A link to an ancestor
    of itself or of `root` is skipped.
    """
    resolved_root = root.resolve()
    pending, followed_links = deque([root]), set[Path]()
    while pending:
        for directory, subdirectories, names in os.walk(pending.popleft()):
            yield from filter(Path.is_file, (Path(directory, name) for name in names))
            subdirectories.sort()
            for link in filter(Path.is_symlink, (Path(directory, d) for d in subdirectories)):
                source, target = link.parent.resolve() / link.name, link.resolve()
                is_ancestor = source.is_relative_to(target) or resolved_root.is_relative_to(target)
                if not is_ancestor and source not in followed_links:
                    followed_links.add(source)
                    pending.append(link)
