"""Stored tokens of version 1, brought into today's form as they load."""

from dataclasses import replace

import numpy as np

from countbridge._io.folders import FolderReader

_ONE_DOCUMENT = np.array([(0, 0, 1)], [("start", "<i8"), ("file", "<i4"), ("line", "<i8")])


def with_documents(folder: FolderReader) -> FolderReader:
    """Version 1 has no documents. Its text counts as a single one, of a file with no name."""
    if folder.version > 1:
        return folder
    return replace(folder, supplied={"documents": _ONE_DOCUMENT, "files": [""]})
