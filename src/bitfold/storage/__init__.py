"""Save and load hashers and indexes. docs/file-format.md gives the layout."""

from bitfold.storage._files import load, read_metadata, save

__all__ = ["load", "read_metadata", "save"]
