"""Read vectors, codes, ids, labels and links from the files that people have.

The ending of a file's name decides its format, unless `TableOptions` names one. Tables need the
``tables`` extra, and HDF5 needs ``hdf5``. A file that cannot be read gives a ValueError that names
it, and the row at fault. What was taken from a file, and what was left out, goes to the logger
``bitfold.io``.
"""

from bitfold.io._dataset import Dataset, NoSuchColumn, TableOptions
from bitfold.io._files import format_by_name, in_natural_order
from bitfold.io._ids import guard_formula, match_ids, unguard_formula
from bitfold.io._read import read_codes, read_dataset
from bitfold.io._side_files import read_graph, read_ids, read_labels

__all__ = [
    "Dataset",
    "NoSuchColumn",
    "TableOptions",
    "format_by_name",
    "guard_formula",
    "in_natural_order",
    "match_ids",
    "read_codes",
    "read_dataset",
    "read_graph",
    "read_ids",
    "read_labels",
    "unguard_formula",
]
