"""Write the folders train, test and test-jaws for `facemark train` and `facemark evaluate`."""

from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import numpy as np

from facemark.anatomy.space import Frame
from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import write_surface
from facemark.geometry.alignment import Similarity
from recipes.skull.average import load_mean_parts, load_members
from recipes.skull.bone import Bone, load_bone
from recipes.skull.cases import Case, Kind, Use, list_cases
from recipes.skull.compose import Skull, compose, take_apart
from recipes.skull.label import label, load_warp, recipe_arguments
from recipes.skull.marks import HERE, MISSING, Marks, read_marks, stacked, write_marks
from recipes.skull.meshes import joined
from recipes.skull.registration import Registration
from recipes.skull.template import Template, load_template
from recipes.skull.warp import Warp

COMPOSED = 54
OPENINGS_DEGREES = (0, 0, 2, 8, None, 0, 1, 16, 0, 4, None)  # None leaves the jaw out
WHOLE = ("visible-human-female", "c023", "artisynth")  # real skulls that lend their parts

Example = tuple[str, Surface, Marks]


def remodelled(template: Template, parts: list[Surface], warp: Warp, kind: Kind) -> Skull:
    """A cranium and a jaw with good teeth, bent to the shape of a real skull and labelled."""
    bent = [warp.bend(part, bool(is_jaw)) for is_jaw, part in enumerate(parts)]
    bone = Bone.of(joined(bent[kind is Kind.MANDIBLE :]))
    return take_apart(template, bone, warp, label(template, bone, warp, kind, {}))


def made_examples(data: Path, work: Path, labels: dict[str, Marks]) -> Iterator[Example]:
    """What the data lacks: whole skulls, teeth, dry bone. Only training skulls go into them."""
    template = load_template(data)
    registration = Registration(template)
    cases = [case for case in list_cases(data) if case.use is Use.TRAIN]
    warps = {case.name: load_warp(case, registration, work) for case in cases}
    dry = [template.cranium, template.jaw]
    mean = load_mean_parts(template, load_members(data, work, registration), work)

    def real(case: Case) -> Skull:
        return take_apart(template, load_bone(case, work), warps[case.name], labels[case.name])

    def has(case: Case, *codes: str) -> bool:
        return bool(np.isfinite([labels[case.name][code] for code in codes]).all())

    unbent = Warp(
        0, registration.bumps, np.zeros((registration.bumps.ends[-1], 3)), Similarity.of()
    )
    models = [remodelled(template, parts, unbent, Kind.HEAD) for parts in (dry, mean)]
    whole = [real(case) for case in cases if case.name in WHOLE]
    toothed = [case for case in cases if case.kind is Kind.CRANIUM and has(case, "pr", "ecm_L")]
    toothed = [c for c in toothed if _holds_teeth(load_bone(c, work), labels[c.name])]
    mandibles = [case for case in cases if case.kind is Kind.MANDIBLE]
    jaws = [
        remodelled(template, parts, warps[case.name], Kind.MANDIBLE).jaw
        for case, parts in zip(mandibles, cycle((dry, mean)))
    ]
    jaws += [skull.jaw for skull in (*models, *whole)]

    nothing = dict.fromkeys(labels[cases[0].name], MISSING)
    for number, jaw in enumerate(jaws[::3]):
        yield f"jaw-{number}", jaw.surface, nothing | jaw.labels
    shapes = [remodelled(template, dry, warps[case.name], Kind.HEAD) for case in toothed[:5]]
    for number, skull in enumerate([models[0], *shapes]):
        pieces = (skull.cranium, skull.jaw)[: 2 - number % 2]
        placed = {code: point for piece in pieces for code, point in piece.labels.items()}
        yield f"dry-{number}", joined([piece.surface for piece in pieces]), nothing | placed

    rng = np.random.default_rng(0)
    jaws = 2 * jaws + [real(case).jaw for case in mandibles]
    faces = [skull.cranium for skull in (*3 * models, *whole, *map(real, toothed))]
    necks = [skull.neck for skull in whole[:2]] + [None] * 3
    hosts = [
        case
        for case in cases
        if case.kind is Kind.CRANIUM and has(case, "po_L", "po_R") and not has(case, "pr")
    ]
    for row, face, jaw_row, opening, neck in zip(
        rng.permutation(len(hosts))[:COMPOSED],
        cycle(faces),
        cycle(rng.permutation(len(jaws))),
        cycle(OPENINGS_DEGREES),
        cycle(necks),
    ):
        lent = (None, 0, None) if opening is None else (jaws[jaw_row], opening, neck)
        yield f"whole-{hosts[row].name}", *compose(template, real(hosts[row]), face, *lent)


def _holds_teeth(bone: Bone, labels: Marks) -> bool:
    margin = {code: labels[code] for code in ("pr", "sC_L", "sC_R", "ecm_L", "ecm_R")}
    return bool(bone.clearance(stacked(margin)).min() > 5)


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
        as_scanned = case.use is not Use.TRAIN or case.kind is Kind.HEAD or number % 4 == 0
        can_link = case.kind not in (Kind.LABEL_MAP, Kind.MESHES)
        scan = case.paths[0] if as_scanned and can_link else load_bone(case, arguments.work).mesh
        write_example(arguments.out / case.use, case.name, scan, labels[case.name])
    for example in made_examples(arguments.data, arguments.work, labels):
        write_example(arguments.out / Use.TRAIN, *example)


if __name__ == "__main__":
    main()
