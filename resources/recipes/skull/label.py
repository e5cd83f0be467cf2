"""Label every skull of the data folder, and write labels.csv."""

import numpy as np
from scipy.spatial.distance import cdist

from facemark.geometry.alignment import Similarity, fit_similarity
from facemark.geometry.registration import Matcher
from facemark.geometry.sampling import Cloud
from recipes.skull.bone import Bone, load_bone
from recipes.skull.cases import SkullKind, list_cases, recipe_arguments
from recipes.skull.definitions import Finishing, finish_cranium, finish_jaw
from recipes.skull.marks import (
    HERE,
    MISSING,
    Marks,
    frankfort,
    named,
    on_jaw,
    read_marks,
    stacked,
    write_marks,
)
from recipes.skull.registration import Registration
from recipes.skull.search import BoneSearch
from recipes.skull.template import Template, load_template
from recipes.skull.warp import Warp

SOCKET_ROOF_MM = 3.5  # with the joint space
CUT_MARGIN_MM = 0.8
# These are found by the bone beyond them, so the scan must reach further.
WIDER_MARGINS_MM = {"al": 3.5, "go": 4, "id": 5, "iC": 5, "iM2": 5}
VAULT = ("b", "l", "v", "op", "eu_L", "eu_R", "ast_L", "ast_R")
# A point that is built on others is missing with them.
PARENTS = {"mn": ("n", "rhi"), "mp": ("ss",), "sm": ("id",), "gn": ("pg", "me")}
PARENTS |= {"ac_L": ("al_L",), "ac_R": ("al_R",), "cs_L": ("cdl_L",), "cs_R": ("cdl_R",)}


def label(template: Template, bone: Bone, warp: Warp, kind: SkullKind, corrections: Marks) -> Marks:
    """The 78 landmarks in the coordinates of the scan."""
    carried = warp.carry(template.marks)
    is_jaw = np.array([on_jaw(code) for code in carried])
    normals = named(carried, warp.turn(template.mark_normals, is_jaw))
    labels = dict.fromkeys(carried, MISSING)
    unsocketed = _without_sockets(template, bone.cloud, warp, carried)
    parts = [(is_jaw, unsocketed, _jaw_frame(template, carried), finish_jaw)]
    if kind is not SkullKind.MANDIBLE:
        parts.append((~is_jaw, np.ones_like(unsocketed), frankfort(carried), finish_cranium))
    for rows, kept, frame, finish in parts:
        own = {code: carried[code] for code, row in zip(carried, rows, strict=True) if row}
        placed = {code: point for code, point in corrections.items() if np.isfinite(point).all()}
        part = Finishing(
            BoneSearch(bone.cloud[kept].moved(frame), bone.exposed[kept]),
            named(own, frame(stacked(own))),
            {code: frame.turn(normals[code]) for code in own},
            named(placed, frame(stacked(placed))),
        )
        finish(part)
        for code, point in named(own, frame.inverse()(stacked(part.marks))).items():
            clearance = bone.clearance(np.array([point, own[code]]))
            margin = WIDER_MARGINS_MM.get(code.partition("_")[0], CUT_MARGIN_MM)
            if clearance[0] > margin and clearance[1] > -1 and _has_bone(part, code):
                labels[code] = point
    if kind is SkullKind.CRANIUM:
        up = frankfort(carried).rotation[2]
        labels |= {code: _under_socket(bone, labels[code], up) for code in ("cs_L", "cs_R")}
    labels |= corrections
    for code, parents in PARENTS.items():
        if np.isnan([labels[parent] for parent in parents]).any():
            labels[code] = MISSING
    return {code: point for code, point in labels.items() if "." not in code}


def _without_sockets(template: Template, cloud: Cloud, warp: Warp, carried: Marks) -> np.ndarray:
    """A mask (N,) of the bone, less what the fitted cranium explains beside the condyles."""

    def from_joints(points: np.ndarray, marks: Marks) -> np.ndarray:
        return cdist(points, [marks["cdl_L"], marks["cdl_R"]]).min(1)

    samples, is_jaw = template.samples
    near = from_joints(samples.points, template.marks) < 22
    samples, is_jaw = samples[near], is_jaw[near]
    fitted = Cloud(warp(samples.points, is_jaw), warp.turn(samples.normals, is_jaw))
    kept = from_joints(cloud.points, carried) > 15
    kept[~kept] = is_jaw[Matcher(fitted, 2)(cloud[~kept], 10)[0]]
    return kept


def _under_socket(bone: Bone, top: np.ndarray, up: np.ndarray) -> np.ndarray:
    """Where a mask fuses the joint, the search for the condyle's top ends in the brain case.

    That shows as the lack of a roof. The point is then an estimate inside the fused bone.
    """
    above = np.linalg.norm(bone.cloud.points - (top + 3.5 * up), axis=1) < 3.5
    has_roof = (bone.cloud.normals[above] @ up < -0.3).any()
    return top if has_roof else top - SOCKET_ROOF_MM * up


def _jaw_frame(template: Template, carried: Marks) -> Similarity:
    """The rigid motion that holds the jaw as the template's is held, however open it was."""
    codes = [code for code in carried if on_jaw(code)]
    source, target = (np.array([marks[c] for c in codes]) for marks in (carried, template.marks))
    fit = fit_similarity(source, target)
    return Similarity.of(fit.rotation, shift=fit.shift / fit.scale)


def _has_bone(part: Finishing, code: str) -> bool:
    if code in ("alv", "cs_L", "cs_R"):  # in the air, or in a joint that the scan may fuse
        return True
    if code in VAULT:  # the edge of a hole will not do
        return part.bone.cover(part[code], part.normals[code], 7) > 0.8
    return part.bone.cover(part[code], part.normals[code], 2) > 0


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    registration = Registration(template)
    corrections = read_marks(HERE / "corrections.csv")
    labels = {}
    for case in list_cases(arguments.data):
        bone, warp = load_bone(case, arguments.work), registration.load(case, arguments.work)
        labels[case.name] = label(template, bone, warp, case.kind, corrections.get(case.name, {}))
        print(case.name, np.isfinite(stacked(labels[case.name])[:, 0]).sum(), "points", flush=True)
    write_marks(labels, HERE / "labels.csv")


if __name__ == "__main__":
    main()
