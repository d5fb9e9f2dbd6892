"""Runs `bitfold.evaluate`, and keeps each fit's codes on disk.

So a run can be resumed, and experiments that differ only in how they score share their fits.
"""

import argparse
import hashlib
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

import bitfold
from bench.papers import settings
from bench.papers.methods import METHODS
from bench.papers.settings import Data, Setting

Rows = list[dict[str, Any]]


def add_options(parser: argparse.ArgumentParser) -> None:
    classes = sorted({type(hasher).__name__ for hasher in METHODS.values()})
    add = parser.add_argument
    add("--output", type=Path, default=Path("bench/results"), help="folder for CSV files and codes")
    add("--quick", action="store_true", help="tiny data; writes only to the output folder")
    add("--resume", action="store_true", help="reuse the codes of an earlier run")
    add(
        "--methods",
        nargs="+",
        choices=classes,
        metavar="CLASS",
        help="only fit these, for a later --resume to report on",
    )


class Runner:
    def __init__(self, options: argparse.Namespace) -> None:
        self.quick: bool = options.quick
        self.classes: list[str] | None = options.methods
        self.folder: Path = options.output / ("quick-codes" if self.quick else "codes")
        if not options.resume:
            for folder in self.folder.glob("*"):
                if self.classes is None or folder.name in self.classes:
                    shutil.rmtree(folder)

    def data(self, setting: Setting) -> Data:
        return settings.miniature() if self.quick else settings.load(setting)

    def selected(self, hashers: Mapping[str, Any]) -> dict[str, Any]:
        names = self.classes
        return {k: h for k, h in hashers.items() if names is None or type(h).__name__ in names}

    def remember(self, hasher: Any, key: Any, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        digest = hashlib.sha256(repr((hasher.get_params(), key)).encode()).hexdigest()[:24]
        path = self.folder / type(hasher).__name__ / f"{digest}.npy"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            unfinished = path.with_suffix(".unfinished.npy")
            np.save(unfinished, compute())
            unfinished.replace(path)
        return np.load(path)

    def run(
        self,
        setting: Setting,
        hashers: Mapping[str, Any],
        bits: Sequence[int] = (32,),
        n_seeds: int = 5,
        share: float = 1.0,
        **options: Any,
    ) -> Rows:
        """Rows of scores. `share` is how much of the training links or labels is kept."""
        kept = {name: _Kept(self, setting, h, share) for name, h in self.selected(hashers).items()}
        rows = self.measure(setting, kept, bits, n_seeds, **options) if kept else []
        return [{k: v for k, v in row.items() if not k.endswith("_seconds")} for row in rows]

    def measure(
        self,
        setting: Setting,
        hashers: Mapping[str, Any],
        bits: Sequence[int],
        n_seeds: int,
        **options: Any,
    ) -> Rows:
        """Rows of scores and times, with nothing reused."""
        data = self.data(setting)
        if self.quick:
            bits, n_seeds = [b for b in bits if b <= 32][-2:], 1
        else:
            options |= {"n_queries": setting.n_queries, "n_base": setting.n_base}
        rows = bitfold.evaluate(
            hashers,
            data.X,
            data.y,
            data.graph,
            bits,
            range(n_seeds),
            train_on=setting.train_on,
            exact=False,
            **options,
        )
        return [{"setting": setting.title} | row for row in rows]


@dataclass
class _Kept:
    """A hasher that is fitted only if its codes are not on disk."""

    runner: Runner
    setting: Setting
    hasher: Any
    share: float
    n_bits: int = 0
    random_state: int = 0

    def fit(self, X: Any, y: Any = None, graph: Any = None) -> None:
        hasher = clone(self.hasher).set_params(n_bits=self.n_bits, random_state=self.random_state)
        self.hasher, self._training = hasher, (X, y, graph)
        self.codes_ = self._remember("base", self._base_codes)

    def transform(self, X: Any, links: Any = None) -> NDArray[np.uint8]:
        if links is None:
            return self._remember("queries", lambda: self._fitted().transform(X))
        return self._remember("linked queries", lambda: self._fitted().transform(X, links=links))

    def _remember(self, part: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        setting = self.setting
        structure = (setting.train_on, self.share) if self.hasher.uses_structure else None
        return self.runner.remember(
            self.hasher, (setting.file, setting.n_base, structure, part), compute
        )

    def _base_codes(self) -> NDArray[np.uint8]:
        hasher = self._fitted()
        return hasher.codes_ if hasattr(hasher, "codes_") else hasher.transform(self._training[0])

    def _fitted(self) -> Any:
        if not hasattr(self.hasher, "n_bits_"):
            X, y, graph = self._training
            self.hasher.fit(X, self._thinned(y), self._thinned(graph))
        return self.hasher

    def _thinned(self, structure: Any) -> Any:
        """A random share of the links, or of the labels that rows carry."""
        if structure is None or self.share == 1:
            return structure
        rng = np.random.default_rng(self.random_state)
        if structure.ndim == 1:
            return np.where(rng.random(len(structure)) < self.share, structure, -1)
        thinned = sparse.csr_array(structure, copy=True)
        thinned.data *= rng.random(thinned.nnz) < self.share
        thinned.eliminate_zeros()
        return thinned
