"""Label every skull of the data folder, and write labels.csv."""

import argparse
from pathlib import Path

import numpy as np

from facemark.geometry.alignment import Similarity, fit_similarity
from recipes.skull.bone import Bone, cached, load_bone
from recipes.skull.cases import Case, Kind, list_cases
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
from recipes.skull.search import Search
from recipes.skull.template import Template, load_template
from recipes.skull.warp import Warp

CUT_MARGIN_MM = 0.8
VAULT = ("b", "l", "v", "op", "eu_L", "eu_R", "ast_L", "ast_R")
# A point that is built on others is missing with them.
PARENTS = {"mn": ("n", "rhi"), "mp": ("ss",), "sm": ("id",), "gn": ("pg", "me")}
PARENTS |= {f"cs_{side}": (f"cdl_{side}",) for side in "LR"}


def label(template: Template, bone: Bone, warp: Warp, kind: Kind, corrections: Marks) -> Marks:
    """The 78 landmarks in the coordinates of the scan."""
    carried = warp.carry(template.marks)
    is_jaw = np.array([on_jaw(code) for code in carried])
    normals = named(carried, warp.turn(template.mark_normals, is_jaw))
    labels = dict.fromkeys(carried, MISSING)
    parts = [(is_jaw, _jaw_frame(template, carried), finish_jaw)]
    if kind is not Kind.MANDIBLE:
        parts.append((~is_jaw, frankfort(carried), finish_cranium))
    for rows, frame, finish in parts:
        own = {code: carried[code] for code, row in zip(carried, rows, strict=True) if row}
        placed = {code: point for code, point in corrections.items() if np.isfinite(point).all()}
        part = Finishing(
            Search(bone.cloud.moved(frame)),
            named(own, frame(stacked(own))),
            {code: frame.turn(normals[code]) for code in own},
            named(placed, frame(stacked(placed))),
        )
        finish(part)
        for code, point in named(own, frame.inverse()(stacked(part.marks))).items():
            clearance = bone.clearance(np.array([point, own[code]]))
            if clearance[0] > CUT_MARGIN_MM and clearance[1] > -1 and _has_bone(part, code):
                labels[code] = point
    labels |= corrections
    for code, parents in PARENTS.items():
        if np.isnan([labels[parent] for parent in parents]).any():
            labels[code] = MISSING
    return {code: point for code, point in labels.items() if "." not in code}


def load_warp(case: Case, registration: Registration, work: Path) -> Warp:
    return cached(
        work / "warps" / case.name, lambda: registration.fit(load_bone(case, work), case.kind)
    )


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
        return part.bone.cover(part[code], part.normals[code], 4) > 0.8
    return part.bone.cover(part[code], part.normals[code], 2) > 0


def recipe_arguments(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every script of the recipe takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds crania/, skulls/ and so on")
    parser.add_argument("work", type=Path, help="a folder for surfaces and fits, kept between runs")
    return parser


def main() -> None:
    arguments = recipe_arguments(__doc__).parse_args()
    template = load_template(arguments.data)
    registration = Registration(template)
    corrections = read_marks(HERE / "corrections.csv")
    labels = {}
    for case in list_cases(arguments.data):
        bone, warp = load_bone(case, arguments.work), load_warp(case, registration, arguments.work)
        labels[case.name] = label(template, bone, warp, case.kind, corrections.get(case.name, {}))
        print(case.name, np.isfinite(stacked(labels[case.name])[:, 0]).sum(), "points", flush=True)
    write_marks(labels, HERE / "labels.csv")


if __name__ == "__main__":
    main()
