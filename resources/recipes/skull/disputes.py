"""Draw each training label (red) that a model (blue) disputes, and list the model's points.

Test skulls are left out, so that no model has a say in the labels that score it.
"""

from collections import defaultdict

import numpy as np
from PIL import ImageDraw

from facemark.anatomy.scan import Scan
from facemark.anatomy.surface import Surface
from facemark.placing.model_file import load_model
from facemark.placing.pipeline import place
from recipes.skull.bone import load_bone
from recipes.skull.cases import Use, list_cases, recipe_arguments
from recipes.skull.definitions import RULES
from recipes.skull.marks import HERE, Marks, frankfort, named, read_marks, write_marks
from recipes.skull.registration import Registration
from recipes.skull.sheets import FONT, TILE, VIEWS, SheetCamera, SheetView, write_sheets
from recipes.skull.template import load_template

TOLERANCE_MM = 3.0
EYES = {code: view.toward_eye for view in VIEWS.values() for code in view.codes.split()}
EYES |= {"alv": (0, 0, -1), "b": (0, -0.1, 1), "l": (0, 1, 0.3)}
EYES |= {"ast_L": (1, 0.8, 0), "ast_R": (-1, 0.8, 0)}


def disputed(labels: Marks, placed: Marks) -> list[str]:
    """The points that lie apart, or that only one has. A rule's point is the rule's to settle."""
    return [
        code
        for code, label in labels.items()
        if code not in RULES
        and np.isfinite([label, placed[code]]).any()
        and not np.linalg.norm(label - placed[code]) < TOLERANCE_MM
    ]


def main() -> None:
    parser = recipe_arguments(__doc__)
    parser.add_argument("--model", default="skull")
    arguments = parser.parse_args()
    template, model = load_template(arguments.data), load_model(arguments.model)
    registration, camera = Registration(template), SheetCamera(TILE)
    labels, proposals, tiles = read_marks(HERE / "labels.csv"), {}, defaultdict(list)
    for case in (case for case in list_cases(arguments.data) if case.use is Use.TRAIN):
        bone, own = load_bone(case, arguments.work), labels[case.name]
        frame = frankfort(registration.load(case, arguments.work).carry(template.marks))
        placed = named(own, place(Scan(case.name, bone.mesh), model).landmarks.positions)
        proposals[case.name] = {code: placed[code] for code in disputed(own, placed)}
        surface = Surface(frame(bone.mesh.vertices), bone.mesh.triangles)
        for code in proposals[case.name]:
            pair = frame(np.array([own[code], placed[code]]))
            centre = np.nanmean(pair, 0)
            view = SheetView(code, EYES[code], 20, 14)
            tile = camera.draw(surface, view, centre)
            for point, colour in zip(pair, ("red", "dodgerblue"), strict=True):
                camera.dots(tile, view, centre, {code: point}, colour)
            ImageDraw.Draw(tile).text((2, 0), f"{case.name} {code}", "magenta", FONT)
            tiles["disputed"].append(tile)
    write_sheets(tiles, arguments.work)
    write_marks(proposals, arguments.work / "disputed.csv")


if __name__ == "__main__":
    main()
