"""Save and load hashers and indexes. docs/file-format.md gives the layout."""

from bitfold.storage._files import load, load_without_codes, read_metadata, save

__all__ = ["load", "load_without_codes", "read_metadata", "save"]
