"""Draw the relief about the vault's suture points, and print how far registration misses sutures.

The misses are the protocol's uncertainties for points that cannot be read.
"""

from collections import defaultdict

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from facemark.anatomy.scan import Scan
from facemark.anatomy.suture import SuturePoint
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import read_scan
from facemark.geometry.triangle_grid import TriangleGrid
from facemark.placing.sutures.flattening import LEAST_RELIEF, FlatBone, contrast
from facemark.placing.sutures.reading import read_sutures, window_on
from recipes.skull.cases import SkullKind, Use, list_cases, recipe_arguments
from recipes.skull.marks import HERE, MISSING, frankfort, read_marks
from recipes.skull.registration import Registration
from recipes.skull.sheets import FONT, TILE, write_sheets
from recipes.skull.template import load_template

CORRECTED = ("b", "l", "ast_L", "ast_R")  # corrections.csv holds these where their sutures show


def relief(scan: Scan, point: SuturePoint, label: np.ndarray, upright: np.ndarray) -> Image.Image:
    """Grooves are dark, and the label is a red dot in the middle."""
    window = window_on(point, label, upright, mm_per_unit=1)
    grid = TriangleGrid(scan.surface)
    bone = FlatBone(grid, window.shown(grid), window, fineness=1)
    detail, seen = contrast(bone.relief(), LEAST_RELIEF)
    grey = (140 + 110 * gaussian_filter(detail, 1)).clip(0, 255) * seen  # the blur hides terraces
    tile = Image.fromarray(grey.astype(np.uint8)).convert("RGB").resize((TILE, TILE))
    ImageDraw.Draw(tile).circle((TILE / 2, TILE / 2), 2, "red")
    ImageDraw.Draw(tile).text((2, 0), scan.name, "yellow", FONT)
    return tile


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template, points = load_template(arguments.data), shipped_protocol("skull").sutures
    registration = Registration(template)
    labels, corrections = (read_marks(HERE / name) for name in ("labels.csv", "corrections.csv"))
    tiles, misses = defaultdict(list), defaultdict(list)
    for case in list_cases(arguments.data):
        if case.kind not in (SkullKind.CRANIUM, SkullKind.HEAD):
            continue
        scan, own = read_scan(case.paths[0]), labels[case.name]
        carried = registration.load(case, arguments.work).carry(template.marks)
        upright = frankfort(carried).rotation
        present = [point for point in points if np.isfinite(own[point.code]).all()]
        facial = [point for point in present if point.code not in CORRECTED]
        readings = read_sutures(scan, facial, own, upright, mm_per_unit=1)
        for point in present:
            if (code := point.code) in CORRECTED:
                tiles[code].append(relief(scan, point, own[code], upright))
                miss = corrections.get(case.name, {}).get(code, MISSING) - carried[code]
            else:
                miss = MISSING if readings[code].reason else readings[code].position - own[code]
            if case.use is Use.TRAIN and np.isfinite(miss).all():
                misses[code.partition("_")[0]].append(np.linalg.norm(miss))
    write_sheets(tiles, arguments.work)
    for code, each in misses.items():
        mean, most = np.mean(each), np.quantile(each, 0.9)
        print(f"{code}: {len(each)} sutures, mean {mean:.1f} mm, 9 in 10 within {most:.1f} mm")


if __name__ == "__main__":
    main()
