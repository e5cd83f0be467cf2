"""The images that lie beside a mesh."""

from pathlib import Path

import numpy as np
from PIL import Image

from facemark.anatomy.surface import Texture
from facemark.formats.scans.faults import MOST_TEXTURE_PIXELS
from facemark.formats.scans.meshes.materials import find_beside

LONGEST_SIDE = 8192  # what a laptop's graphics can hold; larger images are reduced
Image.MAX_IMAGE_PIXELS = MOST_TEXTURE_PIXELS  # Pillow's own limit is below a 16K texture


def load_textures(
    folder: Path, names: list[str], image_of: np.ndarray, uv: np.ndarray
) -> tuple[tuple[Texture, ...], tuple[str, ...]]:
    """Textures, and notes on those not shown. `image_of` (T,) counts in `names`; -1 is none."""
    textures, lost, pixels = [], 0, 0
    image_of = np.where(np.isfinite(uv).all(axis=(1, 2)), image_of, -1)
    for number, name in enumerate(names):
        triangles = np.flatnonzero(image_of == number)
        if not len(triangles):
            continue
        try:
            if not (path := find_beside(folder, name)):
                raise FileNotFoundError(name)
            with Image.open(path, formats=["JPEG", "PNG", "TIFF", "BMP", "TGA", "WEBP"]) as image:
                pixels += image.width * image.height
                if pixels > MOST_TEXTURE_PIXELS:
                    raise Image.DecompressionBombError(name)
                textures.append(Texture(as_pixels(image), triangles, uv[triangles].astype("f4")))
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
            lost += 1
    # Notes go into exports, and an image is often named after the person, so none is named.
    note = f"{lost} of the texture images could not be shown: missing, damaged or too large."
    return tuple(textures), (note,) if lost else ()


def as_pixels(image: Image.Image) -> np.ndarray:
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.asarray(image.convert("RGB"))
