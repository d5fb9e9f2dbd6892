"""The estimator protocol that every hasher shares."""

from collections.abc import Callable
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from bitfold._common.arrays import Floats, chunks, unit_rows
from bitfold._common.checks import (
    MAX_CODE_BYTES,
    Codes,
    Sparse,
    check_features,
    check_finite,
    check_flag,
    check_integer,
)
from bitfold._common.checks import Features as Features
from bitfold._common.progress import showing
from bitfold._common.threads import limit_blas, resolve_threads
from bitfold.hashers.links_and_labels import as_labels, as_links
from bitfold.hashers.stages.linear_map import product
from bitfold.hashers.stages.link_shares import (
    BORROWED_WEIGHT,
    DEGREE_UNIT,
    degrees_of,
    with_degrees,
)
from bitfold.hashers.stages.streaming import map_rows

HasherT = TypeVar("HasherT", bound="Hasher")

# Projecting a row takes working memory however few its features, so chunks count at least this.
_MIN_ROW_SIZE = 256


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def pack_signs(projections: Floats) -> Codes:
    return np.packbits(projections > 0, axis=1)


def _generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if random_state is not None and not isinstance(random_state, np.random.Generator):
        random_state = check_integer(random_state, "random_state")
    return np.random.default_rng(random_state)


class _HasCodes:
    """False on a class, and on a hasher whether it has learned ``codes_``."""

    def __get__(self, hasher: Any, owner: type) -> bool:
        return hasattr(hasher, "codes_")


class _Framer(TransformerMixin):
    """Holds scikit-learn's wrapper for `set_output`, which takes half as long as coding a row."""

    def transform(self, X: Features, codes: Codes) -> Codes:
        return codes


class Hasher(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """The base class of all hashers: a scikit-learn transformer from vectors to binary codes.

    A subclass writes `learn` and `project_rows`. This class checks the input, limits threads,
    streams large input in chunks, packs the bits, and undoes a fit that fails. A subclass with
    parameters of its own lists them in ``__init__`` beside the four below, and stores them as
    they are.

    Parameters
    ----------
    n_bits : int, default=64
        The length of a code.
    random_state : int, numpy.random.Generator, numpy.random.RandomState or None, default=None
        The same integer gives the same codes on the same machine.
    n_threads : int or None, default=None
        The most threads to use, in BLAS too. None means the cores that the process may use.
    verbose : bool, default=False
        Whether to show progress bars on standard error.

    Attributes
    ----------
    uses_structure : bool
        Set it to True in a subclass that trains on links or labels.
    takes_links : bool
        Whether `project` and `transform` take ``links=`` and ``targets=``, as `PropagationHash`'s
        do.
    keeps_angles : bool
        Whether the bits that two codes differ in follow the angle of their rows, whatever the data.
    has_training_codes : bool
        Whether `learn` sets ``codes_``, which then stand for the training rows in an index. Unless
        a subclass sets this, it is True once the hasher has them.
    n_bits_ : int
        The length of the fitted codes.
    n_features_in_ : int
        The number of features seen in `fit`.

    Examples
    --------
    >>> import numpy as np
    >>> import bitfold
    >>> class MedianHash(bitfold.Hasher):
    ...     def learn(self, X, y, graph, rng):
    ...         self.directions_ = rng.standard_normal((X.shape[1], self.n_bits))
    ...         self.medians_ = np.median(X @ self.directions_, axis=0)
    ...
    ...     def project_rows(self, rows):
    ...         return rows @ self.directions_ - self.medians_
    >>> MedianHash(n_bits=12).fit_transform(np.eye(5)).shape
    (5, 2)
    """

    uses_structure: ClassVar[bool] = False
    takes_links: ClassVar[bool] = False
    keeps_angles: ClassVar[bool] = False
    has_training_codes: ClassVar[Any] = _HasCodes()
    # Whether `learn` takes dense X in the caller's type and layout, and converts what it reads.
    _converts_rows: ClassVar[bool] = False
    # Whether `learn` shares out its own products, so that BLAS's threads cannot change the codes.
    _threads_itself: ClassVar[bool] = False
    __metadata_request__fit: ClassVar = {"graph": True}
    # Codes stay an array whatever scikit-learn's global setting is, unless `set_output` is called.
    _sklearn_output_config = {"transform": "default"}  # noqa: RUF012

    def __init__(
        self,
        n_bits: int = 64,
        *,
        random_state: Any = None,
        n_threads: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_bits = n_bits
        self.random_state = random_state
        self.n_threads = n_threads
        self.verbose = verbose

    def learn(
        self, X: Features, y: Sparse | None, graph: Sparse | None, rng: np.random.Generator
    ) -> None:
        """Train, and keep what `project_rows` needs in attributes whose names end in ``_``.

        `fit` calls this. At most one of `y` and `graph` is given, and neither unless the class
        sets ``uses_structure``.

        Parameters
        ----------
        X : ndarray or scipy.sparse.csr_array of shape (n_rows, n_features)
            At least two finite rows of float32 or float64. They may be the caller's own memory,
            and must not be changed.
        y : scipy.sparse.csr_array of shape (n_rows, n_labels), or None
            1 where a row has a label or class. An unlabelled row is empty.
        graph : scipy.sparse.csr_array of shape (n_rows, n_rows), or None
            Symmetric link weights with a mean of 1, and nothing on the diagonal.
        rng : numpy.random.Generator
            The source of every random choice.
        """
        raise NotImplementedError(f"{type(self).__name__} must define learn(X, y, graph, rng)")

    def project_rows(self, rows: Features) -> ArrayLike:
        """Return `n_bits` real numbers for each row. The positive ones become the 1 bits.

        `project` and `transform` call this with one chunk of their input at a time.

        Parameters
        ----------
        rows : ndarray or scipy.sparse.csr_array of shape (n_rows, n_features)
            Finite float32 or float64 rows, dense or sparse whichever the training rows were.
        """
        raise NotImplementedError(f"{type(self).__name__} must define project_rows(rows)")

    def fit(self: HasherT, X: Features, y: Any = None, graph: Any = None) -> HasherT:
        """Learn the hash function. If that fails, the hasher stays as it was.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            The training rows.
        y : array-like of shape (n_rows,) or (n_rows, n_labels), optional
            Classes, with -1 for an unlabelled row, or a 0/1 label matrix, dense or sparse.
            It is ignored when `graph` is given, and by methods that use features alone.
        graph : sparse matrix of shape (n_rows, n_rows), optional
            Link weights. A directed link counts in both directions. Methods that use features
            alone ignore it.

        Returns
        -------
        self
        """
        before = dict(self.__dict__)
        try:
            for name in before:
                if name.endswith("_") and not name.startswith("_"):
                    delattr(self, name)
            self._check_and_learn(X, y, graph)
        except BaseException:
            self.__dict__ = before
            raise
        return self

    def fit_transform(self, X: Features, y: Any = None, graph: Any = None) -> Codes:
        """Return ``fit(X, y, graph).transform(X)``."""
        return self.fit(X, y, graph).transform(X)

    def project(self, X: Features) -> Floats:
        """Return the real numbers whose signs are the bits.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)

        Returns
        -------
        ndarray of float32, of shape (n_rows, n_bits)
        """
        return self.encode_checked(self._check_queries(X), False)

    def transform(self, X: Features) -> Codes:
        """Return the codes of the rows, in the bit order of `numpy.packbits`.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_features)
            It is read a chunk at a time, so a memory-mapped array may be of any size.

        Returns
        -------
        ndarray of uint8, of shape (n_rows, ceil(n_bits / 8))
        """
        codes = self.encode_checked(self._check_queries(X), True)
        if self._sklearn_output_config["transform"] == "default":
            return codes
        return _Framer.transform(self, X, codes)

    def encode_checked(self, X: Features, packed: bool) -> NDArray[Any]:
        """`transform` if `packed`, or else `project`, for a caller that has checked its rows.

        X has ``n_features_in_`` columns. It is a 2-D array of real numbers, or a finite float
        ``csr_array`` in canonical format. The names of columns are not looked at.
        """
        return self._encode_chunks(X, packed, lambda rows, _: self._project_and_verify(rows))

    def kind_of(self, projections: Floats) -> Floats:
        """What was learned of rows with these projections, as unit rows, for ``rerank="blend"``.

        It leaves out whatever in the projections only repeats the features.
        """
        axes = getattr(self, "kind_axes_", None)
        return unit_rows(
            projections if axes is None else product(projections, axes, self.n_threads)
        )

    def count_links(self, projections: Floats) -> NDArray[Any]:
        """How many links the rows had whose projections were marked, or 0 if none can be."""
        unit = self._degree_unit
        return degrees_of(projections, unit) if unit else np.zeros(len(projections))

    def mark_links(self, projections: Floats, counts: NDArray[Any]) -> Floats:
        """The projections, marked with their rows' numbers of links, by which hubs are known."""
        unit = self._degree_unit
        return with_degrees(projections, counts, unit) if unit else projections

    @property
    def _degree_unit(self) -> float:
        """0 leaves projections unmarked: a hasher that takes links may need their lengths."""
        return 0 if self.takes_links else DEGREE_UNIT

    @property
    def _borrowed_weight(self) -> float:
        """The weight of the features that a row borrows from its links, where its own have 1."""
        return BORROWED_WEIGHT

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """Name the bytes of a code, as ``itq_byte0``. For a column a bit, see `HashFeatures`."""
        check_is_fitted(self)
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)  # It checks them.
        name = type(self).__name__.lower()
        return np.array([f"{name}_byte{i}" for i in range(-(-self.n_bits_ // 8))], object)

    def set_output(self: HasherT, *, transform: str | None = None) -> HasherT:
        """Have `transform` give the bytes as a "pandas" or "polars" frame, or the "default"."""
        self._sklearn_output_config = dict(self._sklearn_output_config)  # Not the class's own.
        return super().set_output(transform=transform)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_bits_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _check_and_learn(self, X: Features, y: Any, graph: Any) -> None:
        self.n_bits_ = check_integer(self.n_bits, "n_bits", 1, 8 * MAX_CODE_BYTES)
        n_threads = resolve_threads(self.n_threads)
        check_flag(self.verbose, "verbose")
        rng = _generator(self.random_state)
        X = self._validate(X, reset=True, ensure_min_samples=2)
        if self._converts_rows and isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
            for rows in chunks(len(X), X.shape[1], 1 << 17):
                check_finite(X[rows], "X")
        else:
            X = check_features(X, "X")
        labels = links = None
        if self.uses_structure and graph is not None:
            links = as_links(graph, X.shape[0])
        elif self.uses_structure and y is not None:
            labels = as_labels(y, X.shape[0])
        with showing(self.verbose), limit_blas(1 if self._threads_itself else n_threads):
            self.learn(X, labels, links, rng)

    def _validate(self, X: Features, **options: Any) -> Features:
        """X as a 2-D array or as CSR. Dense values are neither read nor converted."""
        if sparse.issparse(X) or isinstance(X, np.ma.MaskedArray | np.matrix):
            # scikit-learn would trust a sparse matrix's indices, drop a mask, and refuse a matrix.
            X = check_features(X, "X")
        return validate_data(self, X, accept_sparse="csr", ensure_all_finite=False, **options)

    def _check_queries(self, X: Features) -> Features:
        state = self.__dict__
        # scikit-learn's validation takes many times as long as encoding a vector.
        if (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.shape[1] == state.get("n_features_in_")
            and X.dtype.kind in "fiu"
            and "feature_names_in_" not in state
        ):
            return X
        check_is_fitted(self)
        return self._validate(X, reset=False, ensure_min_samples=0)

    def _project_and_verify(self, rows: Features) -> Floats:
        projections = np.asarray(self.project_rows(rows), dtype=np.float32)
        if projections.shape != (rows.shape[0], self.n_bits_):
            raise ValueError(
                f"{type(self).__name__}.project_rows must return shape "
                f"{(rows.shape[0], self.n_bits_)}, got {projections.shape}"
            )
        check_finite(projections, f"{type(self).__name__}'s projection of X")
        return projections

    def _encode_chunks(
        self, X: Features, packed: bool, project: Callable[[Features, slice], Floats]
    ) -> NDArray[Any]:
        """Gather `project` of each chunk of rows and its place in X, as codes if `packed`."""
        if packed:
            width = -(-self.n_bits_ // 8)
            return self._stream(X, lambda *chunk: pack_signs(project(*chunk)), width, np.uint8)
        return self._stream(X, project, self.n_bits_)

    def _stream(
        self,
        X: Features,
        function: Callable[[Features, slice], NDArray[Any]],
        width: int,
        dtype: type = np.float32,
    ) -> NDArray[Any]:
        with showing(self.verbose), limit_blas(resolve_threads(self.n_threads)):
            return map_rows(X, function, width, dtype, max(self.n_bits_, _MIN_ROW_SIZE))
