"""Files of arrays: a module for each format, and `contents` for what the arrays mean."""
