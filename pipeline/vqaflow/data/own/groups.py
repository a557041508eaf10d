"""The groups of images that must share a split."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from vqaflow.data.group_splits import hash_key

_INTEGER = re.compile(r"0*(\d+)(?:\.0+)?")


def normalise_group_name(name: str) -> str:
    """Tables can spell one value as P7 and p7, or as 7, 007 and 7.0."""
    return match[1] if (match := _INTEGER.fullmatch(name)) else name.casefold()


def assign_group_ids(
    image_ids: Iterable[int],
    group_names: Mapping[int, set[str]],
    near_duplicates: Iterable[Sequence[int]],
    labelled_ids: Collection[int],
) -> dict[int, int]:
    """Maps each image id to its connected component, over shared names and near-duplicates.

    A component's id is the hash of its group name, or else the id of a labelled image in it, so
    it does not change when the group gains an image or an unlabelled copy.
    """
    from scipy.cluster.hierarchy import DisjointSet

    images_by_name = defaultdict[str, list[int]](list)
    for image_id, names in group_names.items():
        for name in names:
            images_by_name[name].append(image_id)
    components = DisjointSet(image_ids)
    for first, *others in (*images_by_name.values(), *near_duplicates):
        for other in others:
            components.merge(first, other)

    group_ids: dict[int, int] = {}
    for component in components.subsets():
        hashes = [hash_key(name) for i in component for name in group_names.get(i, ())]
        group_id = min(hashes or [i for i in component if i in labelled_ids] or component)
        group_ids |= dict.fromkeys(component, group_id)
    return group_ids
