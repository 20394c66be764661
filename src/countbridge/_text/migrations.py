"""Migration of stored tokens from format version 1, applied on loading."""

from dataclasses import replace

import numpy as np

from countbridge._io.folders import FolderReader

_ONE_DOCUMENT = np.array([(0, 0, 1)], [("start", "<i8"), ("file", "<i4"), ("line", "<i8")])


def add_missing_documents(folder: FolderReader) -> FolderReader:
    """Treat a version 1 corpus, which has no document index, as a single unnamed document."""
    if folder.version > 1:
        return folder
    return replace(folder, overrides={"documents": _ONE_DOCUMENT, "files": [""]})
