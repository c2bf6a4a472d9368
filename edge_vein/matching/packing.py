"""Holds a grid in under three quarters of the memory, which is most of what a large site needs.

A bit is untrusted, 0 or 1, so five fit in a byte. A word with no trusted bit takes one byte.
"""

import numpy as np

from edge_vein.compiled import compiled

_EMPTY = 255
_BYTES = 13  # of a 64-bit word
# Five bits of mask above five of signs, for each byte's value. No sign is set outside its mask.
_BITS = np.array([bits for bits in range(1024) if not bits & 31 & ~(bits >> 5)], np.uint64)
_CODES = np.searchsorted(_BITS, [bits & (bits >> 5 | 31 << 5) for bits in range(1024)]).astype(np.uint8)
_FIVE, _LOW = np.uint64(5), np.uint64(31)


def pack(words: np.ndarray) -> bytes:
    """(signs or masks, ...) words. Untrusted bits lose their signs."""
    return _pack(words.reshape(2, -1).copy()).tobytes()


def unpack(packed: list[bytes], shape: tuple[int, ...]) -> np.ndarray:
    """(grid, signs or masks, *shape) words."""
    words = np.zeros((len(packed), 2, *shape), np.uint64)
    _unpack(np.frombuffer(b"".join(packed), np.uint8), words.reshape(len(packed), 2, -1))
    return words


@compiled
def _pack(words: np.ndarray) -> np.ndarray:
    packed, end = np.full(_BYTES * words.shape[1], _EMPTY, np.uint8), 0
    for word in range(words.shape[1]):
        signs, masks = words[0, word], words[1, word]
        if masks:
            for byte in range(_BYTES):
                at = _FIVE * np.uint64(byte)
                packed[np.uint64(end + byte)] = _CODES[(masks >> at & _LOW) << _FIVE | signs >> at & _LOW]
        end += _BYTES if masks else 1
    return packed[:end]


@compiled
def _unpack(packed: np.ndarray, words: np.ndarray) -> None:
    start = 0
    for grid, word in np.ndindex(len(words), words.shape[2]):
        if packed[start] == _EMPTY:
            start += 1
            continue
        signs = masks = np.uint64(0)
        for byte in range(_BYTES):
            bits, at = _BITS[packed[np.uint64(start + byte)]], _FIVE * np.uint64(byte)
            signs, masks = signs | (bits & _LOW) << at, masks | bits >> _FIVE << at
        words[grid, 0, word], words[grid, 1, word] = signs, masks
        start += _BYTES
