"""Pictures of flattened bone with made sutures, and with what is easily taken for one.

Lengths are in millimetres, and points are complex numbers: column + 1j * row.
"""

import numpy as np
from scipy import ndimage

from facemark.placing.sutures.flattening import PIXEL_MM, contrast
from facemark.placing.sutures.network import STRIDE

SIZE = 96
WIDTH = SIZE * PIXEL_MM
STEP = 0.1  # between the points of a curve
_ROWS, _COLUMNS = np.mgrid[:SIZE, :SIZE].astype(np.float32) * PIXEL_MM
PLANE = _COLUMNS + 1j * _ROWS
_COARSE_PLANE = PLANE[::STRIDE, ::STRIDE] + (1 + 1j) * PIXEL_MM * (STRIDE - 1) / 2


class DrawnBone:
    """One picture, in units of its background's spread, with what the network should find."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.courses: list[np.ndarray] = []
        self.junctions: list[complex] = []
        self.picture = self._background()
        self._meander = rng.choice([0.08, 0.4, 1.0, 1.8, 3.2]) * rng.uniform(0.6, 1.3)
        self._ink = np.zeros((SIZE, SIZE))
        self._draw_sutures()
        self._add_ink()

    def example(self) -> tuple[np.ndarray, np.ndarray]:
        """The network's input (2, S, S) and its target (2, S/2, S/2)."""
        seen, picture = np.ones((SIZE, SIZE), bool), self.picture
        if self.rng.random() < 0.4:
            outline = self._field(self._between(3, 8)) + 0.1 * self._field(1)
            seen = outline > self.rng.uniform(-1.5, 0.3)
            if self.rng.random() < 0.6:  # where one bone hides another
                seen &= np.abs(self._field(8)) > self.rng.uniform(0.02, 0.1)
            rim = ndimage.gaussian_filter(~seen * 1.0, self._between(0.7, 3))
            picture = picture + rim * self.rng.normal(-3, 12) * (1 + 0.5 * self._field(3))
        target = np.zeros((2, *_COARSE_PLANE.shape))
        if self.courses:
            free = _splat(np.concatenate(self.courses), 1.0) < 0.05
            gaps = ndimage.distance_transform_edt(free) * PIXEL_MM if not free.all() else free * 9.0
            near = np.exp(-0.5 * (gaps / 0.7) ** 2)
            target[0] = near.reshape(SIZE // STRIDE, STRIDE, -1, STRIDE).mean((1, 3))
        for junction in self.junctions:
            near = np.exp(-0.5 * (np.abs(_COARSE_PLANE - junction) / 1.3) ** 2)
            target[1] = np.maximum(target[1], near)
        target *= seen[::STRIDE, ::STRIDE]
        return contrast(np.where(seen, picture, np.nan), self._between(0.1, 3)), target

    def _draw_sutures(self) -> None:
        rng = self.rng
        kind = rng.choice(["fused", "single", "junction", "ossicle"], p=[0.15, 0.15, 0.55, 0.15])
        if kind == "fused":
            return
        centre, turn = self._anywhere(0.15), rng.uniform(0, 2 * np.pi)
        if kind == "single":
            shares = np.array([0, rng.uniform(0.33, 0.67)])
        else:
            count = 3 if rng.random() < 0.92 else 4
            shares = np.cumsum(0.17 + (1 - 0.17 * count) * rng.dirichlet([2] * count))
        ways = np.exp(1j * (turn + 2 * np.pi * shares))
        starts = centre + ways * (rng.uniform(2, 9, len(ways)) if kind == "ossicle" else 0)
        for start, way in zip(starts, ways, strict=True):
            course = self._course(start, way, 45 if rng.random() < 0.85 else rng.uniform(7, 20))
            self._suture(course)
            if rng.random() < 0.07:  # a small bone, or a fracture, further along
                self.junctions.append(fork := course[rng.integers(50, len(course) - 10)])
                self._suture(self._course(fork, way * rng.choice([1j, -1j]), rng.uniform(8, 30)))
        if kind == "ossicle":
            for start, end in zip(starts, np.roll(starts, 1), strict=True):
                along = np.linspace(0, 1, int(abs(end - start) / STEP))
                bulge = ((start + end) / 2 - centre) * rng.uniform(0.3, 1.2)
                self._suture(start + along * (end - start) + bulge * np.sin(np.pi * along))
        if kind != "single":
            self.junctions += list(starts)

    def _course(self, start: complex, way: complex, length: float) -> np.ndarray:
        count = int(length / STEP)
        bends = self._wave(count, self._between(3, 12)) * self.rng.uniform(0.05, 0.45)
        return start + np.cumsum(way * np.exp(1j * bends)) * STEP

    def _suture(self, course: np.ndarray) -> None:
        """Ink a line that winds about its course, and fades here and there."""
        rng, count = self.rng, len(course)
        from_end = np.minimum(np.arange(count), np.arange(count)[::-1]) * STEP
        swing = self._meander * self._between(0.5, 1.5) * np.tanh(from_end / self._between(1, 8))
        pitch = self._between(2, 7) + swing.max() / 2
        phase = np.cumsum(np.exp(0.4 * self._wave(count, 2))) * 2 * np.pi * STEP / pitch
        aside = np.sin(phase + rng.uniform(0, 7)) * (1 + 0.5 * self._wave(count, 1.5))
        aside += 0.4 * self._wave(count, 1)
        ahead = np.gradient(course) / np.abs(np.gradient(course))
        line = course + ahead * swing * (1j * aside + 0.3 * self._wave(count, 0.5))
        fading = np.exp(rng.uniform(0, 1) * self._wave(count, self._between(0.4, 4)))
        lengths = (np.abs(np.gradient(line)) / STEP) ** rng.uniform(0.6, 1)
        self._ink += _splat(line, fading * lengths * self._between(0.45, 1.3))
        self.courses.append(course + ndimage.gaussian_filter1d(line - course, 1.2 / STEP))

    def _add_ink(self) -> None:
        rng, width = self.rng, self._between(0.25, 1.3) / PIXEL_MM
        blur = width * np.exp(rng.normal(0, 0.2, 2))
        line = ndimage.gaussian_filter(self._ink, blur) * width * 2.5 * STEP / PIXEL_MM
        line = np.minimum(line, rng.uniform(1, 3))
        line -= rng.uniform(0, 0.9) * ndimage.gaussian_filter(line, 2 * width)  # dense margins
        if rng.random() < 0.3:  # one margin stands higher
            line += np.tensordot(rng.normal(0, 0.6 * width, 2), np.gradient(line), 1)
        self.picture -= line * self._between(2, 20 if rng.random() < 0.85 else 80)

    def _background(self) -> np.ndarray:
        rng = self.rng
        parts = [self._field(self._between(0.2, 0.9)), self._field(self._between(0.8, 2.5))]
        parts = [part * self._between(0.2, 1) for part in parts]
        if rng.random() < 0.6:
            parts += [self._terraces() * self._between(0.3, 3) for _ in range(rng.integers(1, 3))]
        if rng.random() < 0.25:
            parts.append(self._facets() * self._between(0.7, 4))
        picture = sum(parts) * np.exp(rng.uniform(0, 0.4) * self._field(5))
        picture /= picture.std()
        picture += self._field(self._between(2.5, 6)) * self._between(0.3, 10)
        for _ in range(rng.poisson(2)):  # foramina and pits
            spot = np.exp(-((np.abs(PLANE - self._anywhere()) / self._between(0.5, 3)) ** 3))
            picture -= spot * self._between(3, 30) * rng.choice([1, 1, 1, -0.5])
        if rng.random() < 0.25:  # porous bone
            pores = (self._field(self._between(0.4, 1)) - rng.uniform(0.8, 2)).clip(0)
            picture -= pores * (self._field(7) - 0.3).clip(0, 1) * self._between(4, 30)
        for _ in range(rng.poisson(1)):
            picture += self._landform() * self._between(2, 25)
        if rng.random() < 0.2:
            picture += self._seam() * self._between(2, 15)
        return picture

    def _terraces(self) -> np.ndarray:
        """The contour lines that slices leave on a curved surface."""
        rng = self.rng
        apex = self._anywhere(-rng.choice([0, 0.5, 1.5]))
        offsets = (PLANE - apex) * np.exp(1j * rng.uniform(0, 7))
        heights = (offsets.real**2 + rng.uniform(0.3, 1.5) * offsets.imag**2) / rng.uniform(90, 200)
        levels = (heights + self._field(4) * self._between(0.02, 0.25)) / self._between(0.4, 2)
        ripple = levels % 1 - 0.5 if rng.random() < 0.6 else np.abs(levels % 1 - 0.5) - 0.25
        ripple = ndimage.gaussian_filter(ripple, self._between(0.5, 1.3))
        ripple -= ndimage.gaussian_filter(ripple, 5)
        return ripple / (ripple.std() + 0.02)

    def _facets(self) -> np.ndarray:
        """The creases of a coarse mesh."""
        seeds = self.rng.random((SIZE, SIZE)) < (PIXEL_MM / self._between(1.5, 7)) ** 2
        domes = ndimage.distance_transform_edt(~seeds) ** self.rng.uniform(1, 2)
        domes = ndimage.gaussian_filter(domes, 0.6) - ndimage.gaussian_filter(domes, 5)
        return domes / domes.std() * self.rng.choice([1, 1, -0.6])

    def _landform(self) -> np.ndarray:
        """A crest, a broad hollow or a ledge."""
        rng = self.rng
        offsets = (PLANE - self._anywhere()) * np.exp(1j * rng.uniform(0, 7))
        across = offsets.real + offsets.imag**2 * rng.normal(0, 0.015)
        across += self._field(4) * rng.choice([0, 0.5, 1.5])
        extent = np.exp(-((offsets.imag / self._between(8, 80)) ** 2))
        shapes = (
            np.exp(-0.5 * (across / self._between(0.4, 3)) ** 2),
            -np.exp(-0.5 * (across / self._between(2, 4)) ** 2),
            np.tanh(across / self._between(0.4, 2.5)),
        )
        return extent * shapes[rng.integers(3)]

    def _seam(self) -> np.ndarray:
        """The even arc along a slice, between two turns of the scanner."""
        offsets = (PLANE - self._anywhere()) * np.exp(1j * self.rng.uniform(0, 7))
        across = offsets.real + offsets.imag**2 * self.rng.normal(0, 0.008)
        across /= self._between(0.4, 0.9)
        return np.tanh(across) - self.rng.uniform(0, 1.5) * np.exp(-0.5 * (across + 1) ** 2)

    def _field(self, grain: float) -> np.ndarray:
        """Smooth noise (S, S) with a spread of 1."""
        steps = np.arange(SIZE, dtype=np.float32) * np.float32(PIXEL_MM / grain)
        bell = np.exp(-0.5 * np.minimum((steps[:, None] - steps) ** 2, 40))
        bell /= np.linalg.norm(bell, axis=1, keepdims=True)
        return bell @ self.rng.standard_normal((SIZE, SIZE), np.float32) @ bell.T

    def _wave(self, count: int, grain: float) -> np.ndarray:
        """Smooth noise (count,) along a curve, with a spread of about 1."""
        places = np.arange(count) * STEP / (2 * grain)
        knots = self.rng.standard_normal(int(places[-1]) + 2)
        return ndimage.map_coordinates(knots, [places], order=3, mode="nearest")

    def _anywhere(self, margin: float = 0) -> complex:
        return complex(*self.rng.uniform(margin, 1 - margin, 2) * WIDTH)

    def _between(self, low: float, high: float) -> float:
        return float(np.exp(self.rng.uniform(np.log(low), np.log(high))))


def _splat(points: np.ndarray, weights: np.ndarray | float) -> np.ndarray:
    """The sum (S, S) of the weights of the points (N,) in each pixel."""
    rows, columns = (np.round(part / PIXEL_MM).astype(int) for part in (points.imag, points.real))
    inside = (np.minimum(rows, columns) >= 0) & (np.maximum(rows, columns) < SIZE)
    return np.bincount((rows * SIZE + columns) * inside, weights * inside, SIZE**2).reshape(
        SIZE, -1
    )
