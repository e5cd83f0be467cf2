"""Draw the relief of the vault about bregma and lambda, in which open sutures show as lines."""

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter

from facemark.geometry.sampling import Cloud
from recipes.skull.bone import load_bone
from recipes.skull.cases import list_cases, recipe_arguments
from recipes.skull.marks import HERE, frankfort, read_marks
from recipes.skull.registration import Registration
from recipes.skull.sheets import FONT, TILE, View, write_sheets
from recipes.skull.template import load_template

VIEWS = {"b": View("b", (0, -0.1, 1), 40), "l": View("l", (0, 1, 0.3), 40)}


def relief(cloud: Cloud, view: View, centre: np.ndarray) -> Image.Image:
    """The divergence of the normals: grooves are dark."""
    points, normals = (cloud.points - centre) @ view.axes.T, cloud.normals @ view.axes.T
    facing = (normals[:, 2] > 0.3) & (points[:, 2] > -view.half_depth_mm)
    edges = np.linspace(-view.half_width_mm, view.half_width_mm, TILE + 1)
    count, across, down = (
        gaussian_filter(np.histogram2d(-points[:, 1], points[:, 0], edges, weights=each)[0], 2)
        for each in (facing * 1.0, facing * normals[:, 0], facing * -normals[:, 1])
    )
    bend = np.gradient(across / (count + 1e-3), axis=1) + np.gradient(down / (count + 1e-3), axis=0)
    grey = 128 + 4000 * (bend - gaussian_filter(bend, 12))
    return Image.fromarray(grey.clip(0, 255).astype(np.uint8)).convert("RGB")


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    registration, labels = Registration(template), read_marks(HERE / "labels.csv")
    tiles: dict[str, list[Image.Image]] = {code: [] for code in VIEWS}
    for case in list_cases(arguments.data):
        bone = load_bone(case, arguments.work)
        frame = frankfort(registration.load(case, arguments.work).carry(template.marks))
        cloud = bone.cloud[bone.exposed].moved(frame)
        for code, view in VIEWS.items():
            if np.isfinite(point := labels[case.name][code]).all():
                tiles[code].append(tile := relief(cloud, view, frame(point[None])[0]))
                ImageDraw.Draw(tile).circle((TILE / 2, TILE / 2), 2, "red")
                ImageDraw.Draw(tile).text((2, 0), case.name, "yellow", FONT)
    write_sheets(tiles, arguments.work)


if __name__ == "__main__":
    main()
