"""Draw contact sheets: one region of every skull side by side, with its labels."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import pyvista
from matplotlib.font_manager import findfont
from PIL import Image, ImageDraw, ImageFont

from facemark.anatomy.surface import Surface
from facemark.geometry.sampling import unit
from recipes.skull.bone import load_bone
from recipes.skull.cases import list_cases, recipe_arguments
from recipes.skull.marks import HERE, Marks, frankfort, named, read_marks, stacked
from recipes.skull.meshes import as_polydata
from recipes.skull.registration import Registration
from recipes.skull.template import load_template

TILE, ACROSS = 180, 6
FONT = ImageFont.truetype(findfont("DejaVu Sans"), 13)


@dataclass(frozen=True)
class SheetView:
    codes: str  # separated by spaces
    toward_eye: tuple[float, float, float]  # in the Frankfort frame
    half_width_mm: float
    half_depth_mm: float = 25  # bone further from the points than this is cut away

    @property
    def axes(self) -> np.ndarray:
        """Rows (3, 3): to the right, upward, and toward the eye."""
        eye = unit(np.array(self.toward_eye, float))
        right = unit(np.cross([0, -1, 0] if abs(eye[2]) > 0.9 else [0, 0, 1], eye))
        return np.array([right, np.cross(eye, right), eye])


VIEWS = {
    "profile": SheetView("g n mn rhi a ss mp pr", (1, 0, 0), 45, 12),
    "nose": SheetView("a ss mp pr al_L al_R nas_L nas_R ac_L ac_R sC_L sC_R", (0, -1, 0), 27),
    "foramen": SheetView("ba o fml_L fml_R", (0, 0, 1), 27, 14),
}
for side, x in (("L", 1), ("R", -1)):
    for region, codes, eye, half_width in (
        ("orbit", "ft_* fmt_* d_* ec_* mso_* mio_* or_* zo_* zm_*", (0.35 * x, -1, 0), 38),
        ("ear", "zy_* ra_* po_* ms_* cdl_* cs_*", (x, 0, -0.15), 32),
        ("jaw", "id sm pg gn me go_* ml_* iC_* iM2_* mr_* mmb_* sC_* ecm_*", (x, -0.5, 0), 50),
    ):
        VIEWS[f"{region}-{side}"] = SheetView(codes.replace("*", side), eye, half_width, half_width)


class SheetCamera:
    def __init__(self, pixels: int) -> None:
        self.pixels = pixels
        self._plotter = pyvista.Plotter(off_screen=True, window_size=[pixels, pixels])
        self._plotter.enable_parallel_projection()

    def draw(self, surface: Surface, view: SheetView, centre: np.ndarray) -> Image.Image:
        reach = [view.half_width_mm + 4, view.half_width_mm + 4, view.half_depth_mm]
        in_view = (np.abs((surface.vertices - centre) @ view.axes.T) < reach).all(1)
        mesh = as_polydata(surface.part(in_view[surface.triangles[:, 0]]))
        mesh = mesh.compute_normals(cell_normals=False, consistent_normals=False)
        self._plotter.add_mesh(mesh, name="bone", color="#efe3c8", smooth_shading=True)
        self._plotter.camera_position = [centre + 400 * view.axes[2], centre, view.axes[1]]
        self._plotter.camera.parallel_scale = view.half_width_mm
        self._plotter.camera.clipping_range = (200, 600)
        self._plotter.render()
        return Image.fromarray(np.asarray(self._plotter.screenshot(return_img=True)))

    def dots(
        self,
        image: Image.Image,
        view: SheetView,
        centre: np.ndarray,
        marks: Marks,
        colour: str = "red",
    ) -> Marks:
        """Draw the view's points, and return their pixels."""
        scale = np.array([1, -1]) * self.pixels / (2 * view.half_width_mm)
        pixels = {
            code: (marks[code] - centre) @ view.axes[:2].T * scale + self.pixels / 2
            for code in view.codes.split()
            if np.isfinite(marks[code]).all()
        }
        for pixel in pixels.values():
            ImageDraw.Draw(image).circle(tuple(pixel), 1.5 + self.pixels / 400, colour)
        return pixels


def middle(view: SheetView, marks: Marks) -> np.ndarray:
    points = np.array([marks[code] for code in view.codes.split()])
    return (points.min(0) + points.max(0)) / 2


def write_sheets(tiles: dict[str, list[Image.Image]], folder: Path) -> None:
    for region, images in tiles.items():
        for number, first in zip(count(1), range(0, len(images), ACROSS**2)):
            sheet = Image.new("RGB", (ACROSS * TILE,) * 2, "white")
            for place, image in enumerate(images[first : first + ACROSS**2]):
                sheet.paste(image, (place % ACROSS * TILE, place // ACROSS * TILE))
            sheet.save(folder / f"sheet-{region}-{number}.png")


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    registration, camera = Registration(template), SheetCamera(TILE)
    labels, tiles = read_marks(HERE / "labels.csv"), defaultdict(list)
    for case in list_cases(arguments.data):
        carried = registration.load(case, arguments.work).carry(template.marks)
        frame, mesh = frankfort(carried), load_bone(case, arguments.work).mesh
        surface = Surface(frame(mesh.vertices), mesh.triangles)
        marks = named(labels[case.name], frame(stacked(labels[case.name])))
        for region, view in VIEWS.items():
            if np.isfinite([marks[code] for code in view.codes.split()]).any():
                centre = middle(view, named(carried, frame(stacked(carried))))
                tiles[region].append(tile := camera.draw(surface, view, centre))
                camera.dots(tile, view, centre, marks)
                ImageDraw.Draw(tile).text((2, 0), case.name, "blue", FONT)
    write_sheets(tiles, arguments.work)


if __name__ == "__main__":
    main()
