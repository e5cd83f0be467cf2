"""A volume's values: a plain array, or for a whole body the same numbers in half the room."""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, prod
from typing import Any, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facemark.threads import blocks

WHOLE_BODY_VOXELS = 2**29  # 2,048 slices of 512 x 512, or 1 GiB; a head has a few hundred slices
# Smaller tiles cost more calls, and larger ones more work for a few points. Each repeats its
# neighbours' first row and column. Blosc shuffles bits only in a multiple of eight values.
_SIDE, _TILE = 131, (132, 132)
_MOST_TILE_BYTES = 2 * prod(_TILE) + 16  # what cannot be compressed only gains Blosc's header
_TILES_AT_ONCE = 256  # 8 MB
# Zstandard would leave 36% of a CT where this leaves 44%, but takes over twice as long.
_CODEC: dict[str, Any] = {"compressor": "lz4", "level": 5, "shuffle": 2, "numthreads": 1}


@dataclass(frozen=True, eq=False)
class PackedVoxels:
    """int16 values (K, R, C), compressed without loss in square tiles of each slice.

    Indexed by slices or by three arrays of places, it gives an array as NumPy would.
    """

    shape: tuple[int, int, int]
    data: np.ndarray  # uint8: the tiles, in the order in which they came
    spans: np.ndarray  # (K, tiles down, tiles across, 2) where each starts and ends in `data`

    dtype = np.dtype(np.int16)

    @classmethod
    def blank(cls, shape: tuple[int, int, int]) -> Self:
        """To be given each slice once. It takes memory only as it is filled."""
        tiles = (shape[0], ceil(shape[1] / _SIDE), ceil(shape[2] / _SIDE))
        data = np.empty(prod(tiles) * _MOST_TILE_BYTES, np.uint8)
        return cls(shape, data, np.zeros((*tiles, 2), np.int64))

    def __setitem__(self, place: int, plane: np.ndarray) -> None:
        from imagecodecs import blosc_encode

        beyond = np.multiply(self.spans.shape[1:3], _SIDE) + 1 - plane.shape
        padded = np.pad(plane.astype(self.dtype, copy=False), [(0, n) for n in beyond], "edge")
        tiles = sliding_window_view(padded, _TILE)[::_SIDE, ::_SIDE].reshape(-1, *_TILE)
        packed = [blosc_encode(each, **_CODEC) for each in tiles]  # type: ignore[arg-type]
        ends = self.spans.max() + np.cumsum([0, *map(len, packed)])
        self.data[ends[0] : ends[-1]] = np.frombuffer(b"".join(packed), np.uint8)
        self.spans[place].flat = list(pairwise(ends))

    def trim(self) -> None:
        """Once it is filled."""
        self.data.resize(self.spans.max(), refcheck=False)

    @property
    def size(self) -> int:
        return prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self[:]

    def __getitem__(self, key: Any) -> np.ndarray:
        first, *rest = key if isinstance(key, tuple) else [key]
        if isinstance(first, int):
            return self._slice(first)[*rest]
        if not isinstance(first, slice):
            places = np.array(np.broadcast_arrays(*key))
            found = self.interpolated(places.reshape(3, -1))
            return found.astype(self.dtype).reshape(places.shape[1:])
        chosen = range(len(self))[first]
        shape = np.broadcast_to(0, self.shape)[key].shape
        values = np.empty(shape, self.dtype)
        for row, place in enumerate(chosen):
            values[row] = self._slice(place)[*rest]
        return values

    def interpolated(self, indices: np.ndarray) -> np.ndarray:
        """As the function of that name. Only the tiles around the indices are unpacked."""
        count, down, across, _ = self.spans.shape
        k, r, c = np.nan_to_num(indices).clip(0, np.subtract(self.shape, 1)[:, None])
        below, row, column = (n.astype(np.intp) for n in (k.clip(max=count - 2), r, c))
        # Numbered so that a tile is followed by the same one of the next slice.
        tiles = (row // _SIDE * across + column // _SIDE) * count + below
        order, values = np.argsort(tiles), np.empty(len(tiles), np.float32)
        used, starts = np.unique(tiles[order], return_index=True)
        for some in blocks(len(used), _TILES_AT_ONCE):
            own = order[starts[some.start] : starts[some.stop] if some.stop < len(used) else None]
            needed = np.union1d(used[some], used[some] + 1)
            spans = self.spans.reshape(count, down * across, 2)[needed % count, needed // count]
            layers = np.searchsorted(needed, tiles[own]) + (k[own] - below[own])
            within = np.array([layers, r[own] % _SIDE, c[own] % _SIDE])
            values[own] = interpolated(self._tiles(spans), within)
        return values

    def _slice(self, place: int) -> np.ndarray:
        _, down, across, _ = self.spans.shape
        tiles = self._tiles(self.spans[place].reshape(-1, 2))[:, :-1, :-1]
        whole = tiles.reshape(down, across, _SIDE, _SIDE).swapaxes(1, 2).reshape(down * _SIDE, -1)
        return whole[: self.shape[1], : self.shape[2]]

    def _tiles(self, spans: np.ndarray) -> np.ndarray:
        """Unpacked (N, rows, columns), for spans (N, 2)."""
        from imagecodecs import blosc_decode

        tiles = np.empty((len(spans), *_TILE), self.dtype)
        for tile, (start, end) in zip(tiles, spans.tolist(), strict=True):
            blosc_decode(self.data[start:end].tobytes(), numthreads=1, out=tile.data.cast("B"))
        return tiles


Voxels = np.ndarray | PackedVoxels


def interpolated(values: Voxels, indices: np.ndarray) -> np.ndarray:
    """Trilinear values (N,) float32 at indices (3, N). Beyond an edge they are the edge's."""
    from scipy.ndimage import map_coordinates  # slow to import, and the window starts without

    if isinstance(values, PackedVoxels):
        return values.interpolated(indices)
    return map_coordinates(values, indices, np.float32, order=1, mode="nearest")
