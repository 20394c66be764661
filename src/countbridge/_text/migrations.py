"""Migration of stored tokens from format version 1, applied on loading."""

from dataclasses import replace

import numpy as np

from countbridge._io.folders import FolderReader

_ONE_DOCUMENT = np.array([(0, 0, 1)], [("start", "<i8"), ("file", "<i4"), ("line", "<i8")])


def add_missing_documents(folder: FolderReader) -> FolderReader:
    """Supply the document index, which version 1 did not store, as one unnamed document."""
    if folder.version > 1:
        return folder
    return replace(folder, overrides={"documents": _ONE_DOCUMENT, "files": [""]})
