"""Encode and search data that is spread over a Dask cluster. Needs the ``dask`` extra."""

from bitfold.dask._arrays import sample
from bitfold.dask._hashers import encode, fit
from bitfold.dask._sharded import ShardedIndex

__all__ = ["ShardedIndex", "encode", "fit", "sample"]
