"""The bytes of a model file: a fixed prelude, a JSON header, then raw arrays that can be mapped in place."""

import json
import math
import mmap
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from ...data.errors import ModelFileError
from ...data.files import StrPath, atomic_path

Metadata = dict[str, Any]
Arrays = dict[str, np.ndarray]

FORMAT_VERSION = 2
_MAGIC = b"\x89roadclock\r\n"
_PRELUDE = struct.Struct("<12sIQQ16s")  # magic, format version, file size, header size, XXH3 of the rest
_ALIGNMENT = 64


def write_container(path: StrPath, header: Metadata, arrays: Arrays) -> None:
    index = {
        name: {"dtype": dtype_to_descr(array.dtype), "shape": array.shape} for name, array in arrays.items()
    }
    text = json.dumps(header | {"arrays": index}).encode()
    checksum = xxhash.xxh3_128()
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        file.write(bytes(_PRELUDE.size))
        for block in (
            text,
            *(np.ascontiguousarray(array).ravel().view(np.uint8).data for array in arrays.values()),
        ):
            padding = bytes(-(file.tell() + len(block)) % _ALIGNMENT)
            for part in (block, padding):
                file.write(part)
                checksum.update(part)
        size = file.tell()
        file.seek(0)
        file.write(_PRELUDE.pack(_MAGIC, FORMAT_VERSION, size, len(text), checksum.digest()))


def read_container(path: StrPath, *, mapped: bool = False) -> tuple[int, Metadata, Arrays]:
    """The format version, the header and the arrays."""
    try:
        with Path(path).open("rb") as file:
            prelude = file.read(_PRELUDE.size)
            if len(prelude) < _PRELUDE.size or not prelude.startswith(_MAGIC):
                raise ModelFileError(
                    f"{path} is not a roadclock model. Train one, and give the file that it saves."
                )
            file.seek(0)
            # Copy-on-write keeps mapped arrays writable, so that they have the same Numba types as fresh
            # ones.
            whole = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
                if mapped
                else np.fromfile(file, np.uint8)
            )
            content = memoryview(whole)  # pyright: ignore[reportArgumentType]
    except OSError as error:
        raise ModelFileError(f"Cannot open the model {path}: {error.strerror}.") from None

    _, version, size, header_size, checksum = _PRELUDE.unpack(prelude)
    if version > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has model format {version}, and this roadclock reads up to {FORMAT_VERSION}. "
            "Upgrade roadclock."
        )
    if len(content) < size:
        raise ModelFileError(
            f"{path} is cut off: it has {len(content):,} of {size:,} bytes. Copy or train it again."
        )
    if version < 1 or len(content) > size or xxhash.xxh3_128_digest(content[_PRELUDE.size :]) != checksum:
        raise damaged(path, "its checksum does not match")
    try:
        end = _PRELUDE.size + header_size
        header = json.loads(bytes(content[_PRELUDE.size : end]))
        return version, header, dict(_arrays(content, end, header.pop("arrays")))
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError, SyntaxError):
        raise damaged(path, "its header cannot be read") from None


def format_version(path: StrPath) -> int:
    """Of a file that is known to be sound."""
    with Path(path).open("rb") as file:
        return _PRELUDE.unpack(file.read(_PRELUDE.size))[1]


def damaged(path: StrPath, cause: str) -> ModelFileError:
    return ModelFileError(f"{path} is damaged: {cause}. Copy or train it again.")


def _arrays(content: memoryview, offset: int, index: dict[str, Any]) -> Iterator[tuple[str, np.ndarray]]:
    for name, entry in index.items():
        offset += -offset % _ALIGNMENT
        array = np.frombuffer(content, descr_to_dtype(entry["dtype"]), math.prod(entry["shape"]), offset)
        yield name, array.reshape(entry["shape"])
        offset += array.nbytes
