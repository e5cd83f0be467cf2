"""Write the folders train, test and test-jaws for `facemark train` and `facemark evaluate`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, cycle
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import write_surface
from facemark.geometry.alignment import Similarity
from recipes.skull.bone import Bone, load_bone
from recipes.skull.cases import SkullKind, SourceSkull, Use, list_cases, recipe_arguments
from recipes.skull.compose import PartedSkull, SkullPart, compose, seated, take_apart
from recipes.skull.label import label
from recipes.skull.marks import HERE, MISSING, Marks, read_marks, write_marks
from recipes.skull.meshes import joined
from recipes.skull.registration import Registration
from recipes.skull.template import Template, load_template
from recipes.skull.train import HELD_OUT
from recipes.skull.warp import Warp

COMPOSED = 58
DRY_STRIDE = 6  # one cranium in so many lends its shape to dry bone, whose rims a mask blunts
OPENINGS_DEGREES = (0, 0, 2, 8, None, 0, 1, 16, 0, 4, None)  # None leaves the jaw out
WHOLE = ("visible-human-female", "c023", "artisynth")  # real skulls that lend their parts
SHRUNKEN = ("0522c0125", "0522c0147")  # mandibles too thin to be given teeth
TOOTHED = ("c013", "c085", "c089", "t053", "t076", "c018", "c066", "c082", "t039", "t099")

MadeCase = tuple[str, Surface, Marks]


def remodelled(template: Template, warp: Warp, is_jaw: bool) -> SkullPart:
    """A part of the template, with its dry bone and teeth, bent to a real shape and relabelled."""
    bone = Bone.of(warp.bend(template.jaw if is_jaw else template.cranium, is_jaw))
    labels = label(template, bone, warp, SkullKind.MANDIBLE if is_jaw else SkullKind.HEAD, {})
    skull = take_apart(template, bone, warp, labels)
    return replace(skull.jaw if is_jaw else skull.cranium, surface=bone.mesh)


def made_examples(data: Path, work: Path, labels: dict[str, Marks]) -> Iterator[MadeCase]:
    """What the data lacks: whole skulls, teeth, dry bone. Only training skulls go into them."""
    template = load_template(data)
    registration = Registration(template)
    cases = [case for case in list_cases(data) if case.use is Use.TRAIN]
    warps = {case.name: registration.load(case, work) for case in cases}

    def real(case: SourceSkull) -> PartedSkull:
        return take_apart(template, load_bone(case, work), warps[case.name], labels[case.name])

    def has(case: SourceSkull, *codes: str) -> bool:
        return bool(np.isfinite([labels[case.name][code] for code in codes]).all())

    unbent = Warp(0, warps["c023"].bumps, np.zeros_like(warps["c023"].weights), Similarity.of())
    crania = [case for case in cases if case.kind is SkullKind.CRANIUM]
    mandibles = [case for case in cases if case.kind is SkullKind.MANDIBLE]
    shapes = [warps[name] for name in TOOTHED[:5]]
    dry = [remodelled(template, warp, False) for warp in [unbent, *shapes]]
    whole = [real(case) for case in cases if case.name in WHOLE]
    full = [warps[case.name] for case in mandibles if case.name not in SHRUNKEN]
    jaws = [remodelled(template, warp, True) for warp in [unbent, *full]]
    jaws += [skull.jaw for skull in whole]

    nothing = dict.fromkeys(labels[cases[0].name], MISSING)
    for number, jaw in enumerate(jaws[::2]):
        yield f"jaw-{number}", jaw.surface, nothing | jaw.labels
    others = [warps[case.name] for case in crania if case.name not in HELD_OUT + TOOTHED]
    bare = (remodelled(template, warp, False) for warp in others[::DRY_STRIDE])
    for number, cranium in enumerate(chain(dry, bare)):
        pieces = [cranium]
        if number < len(dry) and number % 2 == 0:
            pieces.append(seated(template, jaws[number], cranium.carried, 0))
        placed = {code: point for piece in pieces for code, point in piece.labels.items()}
        yield f"dry-{number}", joined([piece.surface for piece in pieces]), nothing | placed

    rng = np.random.default_rng(0)
    jaws = 2 * jaws + [real(case).jaw for case in mandibles]
    toothed = [real(case) for case in crania if case.name in TOOTHED]
    faces = dry + [skull.cranium for skull in whole + toothed]
    necks = [skull.neck for skull in whole[:2]] + [None] * 3
    hosts = [case for case in crania if has(case, "rhi") and not has(case, "pr")]
    for row, face, jaw_row, opening, neck in zip(
        rng.permutation(len(hosts))[:COMPOSED],
        cycle(faces),
        cycle(rng.permutation(len(jaws))),
        cycle(OPENINGS_DEGREES),
        cycle(necks),
    ):
        lent = (None, 0, None) if opening is None else (jaws[jaw_row], opening, neck)
        yield f"whole-{hosts[row].name}", *compose(template, real(hosts[row]), face, *lent)


def write_example(folder: Path, name: str, scan: Surface | Path, labels: Marks) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if isinstance(scan, Path):
        (folder / scan.name).symlink_to(scan.resolve(), scan.is_dir())
    else:
        write_surface(scan, folder / f"{name}.ply", Frame.LPS)
    write_marks({name: labels}, folder / f"{name}.csv")


def main() -> None:
    parser = recipe_arguments(__doc__)
    parser.add_argument("out", type=Path, help="a new folder to hold the three")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True)
    labels = read_marks(HERE / "labels.csv")
    for number, case in enumerate(list_cases(arguments.data)):
        # Light meshes load fast. Every fourth skull keeps the grain that a user's scan has.
        as_scanned = case.use is not Use.TRAIN or case.kind is SkullKind.HEAD or number % 4 == 0
        can_link = case.kind not in (SkullKind.LABEL_MAP, SkullKind.MESHES)
        scan = case.paths[0] if as_scanned and can_link else load_bone(case, arguments.work).mesh
        write_example(arguments.out / case.use, case.name, scan, labels[case.name])
    for example in made_examples(arguments.data, arguments.work, labels):
        write_example(arguments.out / Use.TRAIN, *example)


if __name__ == "__main__":
    main()
