"""``bitfold info``."""

import os
import zipfile
from argparse import Namespace
from typing import Any

import scipy.sparse as sp

import bitfold
from bitfold.cli._inputs import table_options
from bitfold.cli._output import write_report
from bitfold.cli._saved import is_index
from bitfold.io import format_by_name, read_dataset


def run(args: Namespace) -> None:
    if (args.input_format or format_by_name(args.file)) and not _has_manifest(args.file):
        facts = _describe_vectors(args)
    else:
        facts = _describe_saved(bitfold.load(args.file, mmap=True, verify=args.verify))
    facts["file_bytes"] = os.path.getsize(args.file) if os.path.isfile(args.file) else None
    rows = [{"property": name, "value": v} for name, v in facts.items() if v is not None]
    write_report(facts if args.format == "json" else rows, args.format)


def _has_manifest(path: str) -> bool:
    try:
        return zipfile.Path(path, "manifest.json").exists()
    except (zipfile.BadZipFile, OSError):
        return False


def _describe_saved(saved: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {"kind": type(saved).__name__}
    if is_index(saved):
        facts["items"] = len(saved)
    if isinstance(saved, bitfold.HammingIndex):
        return facts | {"bits": saved.n_bits, "metric": saved.metric}
    hasher, rerank = getattr(saved, "hasher", saved), getattr(saved, "rerank", None)
    ranking = {"rerank": rerank, "recall": saved.recall if rerank else None}
    ranking["quick_build"] = getattr(saved, "quick_build", None) or None
    if hasher is None:
        return facts | {"features": saved.n_features if len(saved) else None} | ranking
    return facts | {
        "bits": hasher.n_bits,
        "method": type(hasher).__name__,
        "features": getattr(hasher, "n_features_in_", None),
        **ranking,
        "parameters": " ".join(f"{name}={value}" for name, value in hasher.get_params().items()),
    }


def _describe_vectors(args: Namespace) -> dict[str, Any]:
    data = read_dataset(args.file, table_options(args, args.file))
    return {
        "kind": "sparse vectors" if sp.issparse(data.X) else "vectors",
        "rows": data.X.shape[0],
        "features": data.X.shape[1],
        "type": data.X.dtype.name,
        "ids": None if data.ids is None else "text" if data.ids.dtype.kind == "O" else "integers",
        "classes": None if data.y is None else _count_classes(data.y),
        "links": None if data.graph is None else int(data.graph.nnz),
        "queries": None if data.queries is None else len(data.queries),
    }


def _count_classes(y: Any) -> int:
    return y.shape[1] if y.ndim == 2 else len(set(y.tolist()) - {-1})
