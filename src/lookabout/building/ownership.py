"""Which stored photos belong to a source that is synced, and so are its to remove."""

import os
from collections import Counter
from collections.abc import Collection

from lookabout.building.identity import is_on_disk
from lookabout.photos import sources
from lookabout.store.photos import UNKNOWN, UPLOADED, PhotoFile


def owned_ids(source: str, known: Collection[PhotoFile], listed: Collection[PhotoFile]) -> set[int]:
    """`listed` are those of the `known` that the source still has."""
    sizes, is_folder = Counter(map(_origin, known)), os.path.isdir(source)
    own = {source}
    if all(file.source != source for file in known):
        # A source that lists half of another's photos is that one, moved or renamed.
        shares = Counter(map(_origin, listed))
        own |= {name for name in shares if 2 * shares[name] >= sizes[name]}
        own -= {name for name in own if is_folder and sources.lists_photos(name)}
    # It takes over what it lists of a smaller source. So a table of corrections takes nothing.
    size, inside = sum(sizes[name] for name in own), os.path.join(source, "")
    taken = {file.id for file in listed if sizes[_origin(file)] < size}
    return {
        file.id
        for file in known
        if file.source != UPLOADED
        and (
            _origin(file) in own
            or file.id in taken
            or (is_folder and file.absolute_path.startswith(inside) and not is_on_disk(file))
        )
    }


def _origin(file: PhotoFile) -> str:
    """A photo of an unknown source counts as having been added with its folder."""
    return os.path.dirname(file.absolute_path) if file.source == UNKNOWN else file.source
