"""Label the example skull, and draw the pictures of docs/skull-protocol.md."""

import numpy as np
from PIL import ImageDraw

from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import read_scan
from facemark_resources import EXAMPLE
from recipes.skull.bone import Bone
from recipes.skull.cases import SkullKind, recipe_arguments
from recipes.skull.label import label
from recipes.skull.marks import HERE, Marks, frankfort, named, stacked
from recipes.skull.registration import Registration
from recipes.skull.sheets import FONT, SheetCamera, SheetView
from recipes.skull.template import load_template

IMAGES = HERE.parents[2] / "docs" / "images"
FRONT = """g n mn rhi a ss mp pr id sm pg me ft_L fmt_L ec_L mso_L or_L zo_L zm_L al_L nas_L sC_L
iC_L ml_L d_R mio_R ac_R"""
SIDE = "g n rhi b v l op eu_L ast_L zy_L ra_L ms_L cdl_L go_L mr_L mmb_L ecm_L iM2_L pg gn"
BELOW = "alv ba o fml_L fml_R po_R ms_R cs_R zy_R"
PICTURES = {  # each view, and the point in the Frankfort frame that it centres on
    "front": (SheetView(FRONT, (0, -1, 0), 76, 110), (0, -50, -16)),
    "side": (SheetView(SIDE, (1, 0, 0), 108, 80), (0, -5, 14)),
    "below": (SheetView(BELOW, (0, 0, -1), 76, 130), (0, -18, 0)),
}
ANGLES = np.radians([0, 180, -45, 45, -135, 135, -90, 90])


def write_codes(draw: ImageDraw.ImageDraw, pixels: Marks) -> None:
    """Put each code on the first side of its dot that is free."""
    taken = list(pixels.values())
    for code, pixel in pixels.items():
        name = code.partition("_")[0]
        half = np.array([FONT.getlength(name) / 2 + 5, 11])
        spots = pixel + half * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]).round()
        crowding = (np.abs(spots[:, None] - np.array(taken)) < half - 1).all(2).sum(1)
        taken.append(spot := spots[crowding.argmin()])
        draw.text(tuple(spot), name, "black", FONT, "mm", stroke_width=2, stroke_fill="white")


def main() -> None:
    template = load_template(recipe_arguments(__doc__).parse_args().data)
    example = read_scan(EXAMPLE).surface
    bone = Bone.of(example)
    labels = label(
        template, bone, Registration(template).fit(bone, SkullKind.HEAD), SkullKind.HEAD, {}
    )
    frame, camera = frankfort(labels), SheetCamera(520)
    surface = Surface(frame(example.vertices), example.triangles)
    marks = named(labels, frame(stacked(labels)))
    for name, (view, centre) in PICTURES.items():
        image = camera.draw(surface, view, np.array(centre))
        write_codes(ImageDraw.Draw(image), camera.dots(image, view, np.array(centre), marks))
        image.save(IMAGES / f"skull-{name}.jpg", quality=85)


if __name__ == "__main__":
    main()
