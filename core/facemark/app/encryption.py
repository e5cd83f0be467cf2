"""Arrays in a file under AES-GCM, which also notices any damage.

The file is a nonce, then the encrypted list of shapes and the arrays' bytes, then the tag.
"""

import json
import os
from collections.abc import Sequence
from typing import IO

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

_NONCE_BYTES, _TAG_BYTES, _LENGTH_BYTES = 12, 16, 2
_CHUNK_BYTES = 2**18  # stays in the processor's cache, and lets the window's thread in between


def write_encrypted(arrays: Sequence[np.ndarray], file: IO[bytes], key: bytes) -> None:
    file.write(nonce := os.urandom(_NONCE_BYTES))
    cipher = Cipher(algorithms.AES(key), modes.GCM(nonce)).encryptor()
    shapes = json.dumps([(array.shape, array.dtype.str) for array in arrays]).encode()
    file.write(cipher.update(len(shapes).to_bytes(_LENGTH_BYTES) + shapes))
    for array in arrays:
        for chunk in _chunks(np.ascontiguousarray(array)):
            file.write(cipher.update(chunk))
    file.write(cipher.finalize() + cipher.tag)


def read_encrypted(file: IO[bytes], key: bytes) -> list[np.ndarray]:
    """Raises, in one way or another, on a wrong key or any change to the file."""
    cipher = Cipher(algorithms.AES(key), modes.GCM(file.read(_NONCE_BYTES))).decryptor()
    length = int.from_bytes(cipher.update(file.read(_LENGTH_BYTES)))
    shapes = json.loads(cipher.update(file.read(length)))
    arrays = [np.empty(shape, kind) for shape, kind in shapes]
    for array in arrays:
        for chunk in _chunks(array):
            cipher.update_into(file.read(len(chunk)), chunk)
    cipher.finalize_with_tag(file.read(_TAG_BYTES))
    return arrays


def _chunks(array: np.ndarray) -> list[memoryview]:
    data = array.reshape(-1).view(np.uint8).data
    return [data[start : start + _CHUNK_BYTES] for start in range(0, len(data), _CHUNK_BYTES)]
