"""Binary codes in the forms that files hold them: hex, integers, 0s and 1s, and packed bytes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from bitfold import hamming
from bitfold._common.checks import MAX_CODE_BYTES, Codes
from bitfold.io._dataset import Array

CODES_HINT = "; if these are hashes or binary codes, pass --codes"

#: What a cell looks like in each form that is text.
CELLS = {
    "bits": re.compile(r"[01]+"),
    "int": re.compile(r"-?[0-9]+"),
    "hex": re.compile(r"(0[xX])?[0-9a-fA-F]+"),
}
# Whole numbers of this many digits, alone in a row, are hashes rather than measurements.
HASH_DIGITS = 8


def refuse_hashes(X: Array, what: str, otherwise: str = "") -> None:
    """Refuse a single feature that holds long whole numbers."""
    if abs(X.astype(np.float64)).max() >= 10 ** (HASH_DIGITS - 1) and (np.rint(X) == X).all():
        raise ValueError(f"{what} holds long whole numbers{CODES_HINT}{otherwise}")


class CodeReader:
    """Packs one file's values after another. The first settles `form` and `n_bits`, if open."""

    def __init__(self, form: str | None, n_bits: int | None) -> None:
        self.form, self.n_bits = form, n_bits

    def from_array(self, values: Any) -> Codes:
        """Return the codes that an array holds."""
        if sp.issparse(values):
            values = values.astype(np.int8) if (values.data == 1).all() else values
            values = values.toarray()
        if not values.size or values.ndim not in (1, 2):
            raise ValueError(f"the shape is {values.shape}, so the file holds no codes")
        if values.dtype.kind in "USO":
            if values.size != len(values):
                raise ValueError(f"each row must hold one code, but the shape is {values.shape}")
            return self.from_text(values.ravel().astype(str).tolist())
        self.form = self.form or self._form_of_numbers(values)
        if self.form == "hex":
            raise ValueError("the file holds numbers, not text; pass --codes int, bits or packed")
        if self.form == "int":
            return self._from_integers(values)
        values = np.atleast_2d(values)
        if self.form == "bits":
            return self._settle(hamming.pack(values), values.shape[1])
        if values.dtype == np.int8:
            return self._settle(hamming.from_signed(values), 8 * values.shape[1], 8)
        if values.dtype != np.uint8 and not np.isin(values, np.arange(256)).all():
            raise ValueError("packed codes are bytes, from 0 to 255")
        return self._settle(values.astype(np.uint8, copy=False), 8 * values.shape[1], 8)

    def from_text(self, cells: list[str]) -> Codes:
        """Return the codes that these cells spell."""
        self.form = self.form or self._form_of_text(cells)
        if self.form == "packed":
            raise ValueError("the codes are text, not bytes; pass --codes hex, int or bits")
        if self.form == "int":
            return self._from_integers([int(cell) for cell in cells])
        if self.form == "bits":
            lengths = set(map(len, cells))
            if len(lengths) > 1:
                raise ValueError(f"the codes have from {min(lengths)} to {max(lengths)} bits")
            digits = np.frombuffer("".join(cells).encode(), np.uint8).reshape(len(cells), -1)
            return self._settle(hamming.pack(digits - ord("0")), digits.shape[1])
        if cells[0][:2] in ("0x", "0X"):
            # Python's hex() leaves out leading zeros.
            n_digits = -(-(self.n_bits or 4 * (max(map(len, cells)) - 2)) // 8) * 2
            cells = [cell.lower().removeprefix("0x").zfill(n_digits) for cell in cells]
        return self._settle(hamming.from_hex(cells), 4 * len(cells[0]), 8)

    def _from_integers(self, values: Any) -> Codes:
        if isinstance(values, np.ndarray) and values.ndim == 2:
            if values.dtype.itemsize != 8 and values.shape[1] > 1:
                raise ValueError("a row of several integers must hold 64 bits in each")
            if values.shape[1] > 1:
                words = hamming.from_integers(values.ravel()).reshape(len(values), -1)
                return self._settle(words, 8 * words.shape[1])
            values = values.ravel()
        n_bits = self.n_bits or 64
        try:
            return self._settle(hamming.from_integers(values, n_bits), n_bits)
        except ValueError as error:
            raise ValueError(f"{error}; --bits gives the length of a code") from error

    def _settle(self, codes: Codes, n_bits: int, slack: int = 1) -> Codes:
        """Check the length, which whole bytes give only to within `slack` bits."""
        if codes.shape[1] > MAX_CODE_BYTES:
            raise ValueError(f"a code may have {8 * MAX_CODE_BYTES:,} bits, not {n_bits:,}")
        self.n_bits = self.n_bits or n_bits
        if not 0 <= n_bits - self.n_bits < slack or codes.shape[1] != (self.n_bits + 7) // 8:
            raise ValueError(f"the codes have {n_bits} bits, but {self.n_bits} are expected")
        return codes

    def _form_of_numbers(self, values: Array) -> str:
        width = values.shape[-1]
        if values.dtype.kind == "b" or (values.ndim == 2 and width == self.n_bits):
            return "bits"
        is_wide = values.dtype.kind in "iu" and values.dtype.itemsize > 1
        if is_wide and (values.ndim == 1 or width == 1 or values.dtype == np.uint64):
            return "int"
        if self.n_bits is not None:
            return "bits" if width == self.n_bits else "packed"
        if values.dtype == np.int8 and (abs(values) <= 1).all():
            return "bits"
        if abs(values).max() <= 1:
            return "bits" if values.dtype != np.uint8 else _the_one(["bits", "packed"])
        return "packed"

    def _form_of_text(self, cells: Sequence[str]) -> str:
        text, lengths = "".join(cells), set(map(len, cells))
        length = lengths.pop() if len(lengths) == 1 else None
        if not re.fullmatch(r"[-0-9]+", text):
            return "hex"
        if length is None or "-" in text:
            return "int"
        # That so many digits are all 0 or 1 by chance, in another form, is not worth asking about.
        if CELLS["bits"].fullmatch(text) and length == (self.n_bits or max(length, HASH_DIGITS)):
            return "bits"
        n_bytes = length / 2 if self.n_bits is None else (self.n_bits + 7) // 8
        return _the_one(["hex", "int"] if length % 2 == 0 and length == 2 * n_bytes else ["int"])


def _the_one(forms: Sequence[str]) -> str:
    if len(forms) > 1:
        choices = " or ".join(f"--codes {form}" for form in forms)
        raise ValueError(f"the codes could be written in two ways; pass {choices}")
    return forms[0]
