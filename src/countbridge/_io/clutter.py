"""The files in folders and archives that nobody meant to put there."""

SYSTEM_FILES = {"__MACOSX", "Thumbs.db", "desktop.ini"}


def is_clutter(name: str) -> bool:
    """Whether a file or folder is hidden, or was left by an operating system."""
    return name in SYSTEM_FILES or (name.startswith(".") and name not in {".", ".."})
