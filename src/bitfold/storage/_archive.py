"""The container: an uncompressed ZIP of a JSON manifest and aligned .npy arrays.

ZIP's own CRC-32 covers each member. The archive's comment holds one more, of every byte that is
not array data, so that the whole structure can be checked without reading the arrays.
"""

import io
import json
import math
import os
import struct
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bitfold._common.column import ALIGNMENT, aligned_empty
from bitfold._common.state import Pieces

FORMAT, VERSION = "bitfold", 2

_MANIFEST = "manifest.json"
_LEAST_ALIGNMENT = 64
_BLOCK_BYTES = 1 << 22
_CHECKSUM_BYTES = 8
_LOCAL_HEADER = struct.Struct("<26xHH")  # It ends with the lengths of the name and the extra field.
_ZIP64_FIELD_BYTES = 20
_PADDING_FIELD = struct.Struct("<HHH")  # as Android's tools write it: id, length, alignment
_PADDING_ID = 0xD935


class Refused(ValueError):
    """A file that is not damaged, but that this program will not load."""


class _Array(NamedTuple):
    start: int
    end: int
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    fortran: bool
    header_crc: int
    crc: int


def _write_array(archive: zipfile.ZipFile, at: int, name: str, array: Any) -> None:
    fortran = isinstance(array, np.ndarray) and np.isfortran(array)
    pieces = array.pieces if isinstance(array, Pieces) else [array.T if fortran else array]
    dtype = array.dtype.newbyteorder("<")
    member = zipfile.ZipInfo(name)
    # A .npy header is itself a multiple of 64 bytes, and nearly always 128.
    used = _LOCAL_HEADER.size + len(name.encode()) + _PADDING_FIELD.size + _ZIP64_FIELD_BYTES
    padding = -(at + used) % ALIGNMENT
    member.extra = _PADDING_FIELD.pack(_PADDING_ID, padding + 2, ALIGNMENT) + bytes(padding)
    with archive.open(member, "w", force_zip64=True) as out:
        header = {"descr": dtype.str, "fortran_order": fortran, "shape": array.shape}
        np.lib.format.write_array_header_1_0(out, header)
        for piece in pieces:
            data = np.ascontiguousarray(piece, dtype).reshape(-1).view(np.uint8)
            for start in range(0, len(data), _BLOCK_BYTES):
                out.write(data[start : start + _BLOCK_BYTES].data)


def write(file: BinaryIO, manifest: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Fill an empty file that is open for writing and reading."""
    text = json.dumps({"format": FORMAT, "version": VERSION, **manifest}, indent=1, allow_nan=False)
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = bytes(_CHECKSUM_BYTES)
        archive.writestr(zipfile.ZipInfo(_MANIFEST), text)
        for name, array in arrays.items():
            _write_array(archive, file.tell(), name, array)
    checksum = Reader(file).structure_checksum()
    file.seek(-_CHECKSUM_BYTES, os.SEEK_END)
    file.write(checksum)


class Reader:
    """The manifest and the arrays of an open file. No size is trusted beyond the file's own."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self._map: NDArray[np.uint8] | None = None
        with zipfile.ZipFile(file) as archive:
            members = {member.filename: member for member in archive.infolist()}
        if _MANIFEST not in members:
            raise Refused(f"it was not written by bitfold.save: it has no {_MANIFEST}")
        member = members.pop(_MANIFEST)
        self._seek_to(member)
        text = file.read(member.file_size)
        if zlib.crc32(text) != member.CRC:
            raise ValueError(f"{_MANIFEST} fails its checksum")
        self.manifest = json.loads(text)
        if self.manifest.get("format") != FORMAT:
            raise Refused("it was not written by bitfold.save")
        self.version = self.manifest["version"]
        if self.version not in range(1, VERSION + 1):
            raise Refused(
                f"it has format version {self.version!r} and this release reads versions 1 to "
                f"{VERSION}; a newer file needs a newer bitfold"
            )
        self._arrays = {name: self._locate(member) for name, member in members.items()}

    def structure_checksum(self) -> bytes:
        gaps = sorted((array.start, array.end) for array in self._arrays.values())
        crc = position = 0
        for start, end in [*gaps, (self._size - _CHECKSUM_BYTES, self._size)]:
            if start < position:
                raise ValueError("its arrays overlap")
            self._file.seek(position)
            crc, position = zlib.crc32(self._file.read(start - position), crc), end
        return b"%08x" % crc

    def check_structure(self) -> None:
        expected = self.structure_checksum()
        if self._file.read() != expected:
            raise ValueError("its structure fails its checksum")

    def array(self, name: str, mmap: bool, verify: bool) -> NDArray[Any]:
        """Read or map an array. Each can be had once, so that reading costs at most the file."""
        array = self._arrays.pop(name)
        if mmap and self._map is None:
            self._map = np.asarray(np.memmap(self._file, np.uint8, "r"))
        if self._map is None:
            data = aligned_empty((array.end - array.start,), np.uint8)
        else:
            data = self._map[array.start : array.end]
        if verify or not mmap:
            # Even beside a map this reads the file, so that the pages do not become resident.
            scratch = np.empty(min(len(data), _BLOCK_BYTES), np.uint8)
            self._file.seek(array.start)
            crc = array.header_crc
            for start in range(0, len(data), _BLOCK_BYTES):
                block = data[start : start + _BLOCK_BYTES]
                block = scratch[: len(block)] if mmap else block
                if self._file.readinto(block) != len(block):  # type: ignore[attr-defined]
                    raise ValueError(f"{name} is cut short")
                if verify:
                    crc = zlib.crc32(block.data, crc)
            if verify and crc != array.crc:
                raise ValueError(f"{name} fails its checksum")
        values = data.view(array.dtype).reshape(array.shape, order="F" if array.fortran else "C")
        return values.astype(array.dtype.newbyteorder("="), copy=False)

    def _seek_to(self, member: zipfile.ZipInfo) -> int:
        """Go to a member's first byte, and return its position."""
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{member.filename} is compressed")
        if not 0 <= member.header_offset < self._size:
            raise ValueError(f"{member.filename} starts outside the file")
        self._file.seek(member.header_offset)
        start = sum(_LOCAL_HEADER.unpack(self._file.read(_LOCAL_HEADER.size)), self._file.tell())
        if start + member.file_size > self._size:
            raise ValueError(f"{member.filename} runs past the end of the file")
        return self._file.seek(start)

    def _locate(self, member: zipfile.ZipInfo) -> _Array:
        first = self._seek_to(member)
        header = io.BytesIO(self._file.read(min(member.file_size, 1024)))
        if np.lib.format.read_magic(header) != (1, 0):
            raise ValueError(f"{member.filename} is not a version 1.0 .npy file")
        shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
        start, end = first + header.tell(), first + member.file_size
        if dtype.kind not in "biuf" or start % _LEAST_ALIGNMENT:
            raise ValueError(f"{member.filename} is not an aligned array of numbers")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != end - start:
            raise ValueError(f"the shape of {member.filename} does not match its size")
        header_crc = zlib.crc32(header.getvalue()[: header.tell()])
        return _Array(start, end, dtype, shape, fortran, header_crc, member.CRC)
