# cython: language_level=3
"""SciPy's BLAS, as a capsule that `_core.install_blas` takes."""

from cpython.pycapsule cimport PyCapsule_New
from scipy.linalg cimport cython_blas

cdef extern from "core/blas.h" namespace "bitfold::blas":
    ctypedef void (*Product)()
    # The C++ compiler deduces the width of SciPy's integers, and refuses any other signature.
    Product product_by(...)

product = PyCapsule_New(<void*> product_by(cython_blas.dgemm), NULL, NULL)
