"""A flag takes True or False, and nothing that only looks true."""

import inspect

import numpy as np
import pytest

import bitfold

X = np.eye(3)
CODES = np.zeros((3, 1), np.uint8)
LABELLED = (CODES, CODES, [0, 1, 1], [0, 1, 1])
ARGUMENTS = {
    "from_edges": ([0], [1]),
    "knn": (X, 1),
    "knn_graph": (X, 1),
    "nearest_source": (X, [0]),
    "precision_recall": ([],),
    "precision_recall_curve": LABELLED,
    "report": ([],),
    "shortest_paths": (X, [0]),
    "summarize": LABELLED,
}


def flags():
    for module in ("dask", "graph", "hamming", "metrics", "objective", "plot"):
        for name in getattr(bitfold, module).__all__:
            call = getattr(getattr(bitfold, module), name)
            parameters = inspect.signature(call).parameters.values() if callable(call) else []
            for parameter in parameters:
                if isinstance(parameter.default, bool):
                    yield pytest.param(call, parameter.name, id=f"{name}-{parameter.name}")


@pytest.mark.parametrize(("call", "flag"), list(flags()))
def test_no_is_refused(call, flag):
    with pytest.raises(TypeError, match=f"{flag} must be True or False"):
        call(*ARGUMENTS[call.__name__], **{flag: "no"})
