"""Give a model from `recipes.skull.train` the skull card, with its scores on the test folders."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.app.training.from_folder import read_folder
from facemark.placing.card import Card
from facemark.placing.model import Model
from facemark.placing.model_file import load_model, save_model
from facemark.placing.options import Method
from facemark.training.evaluation import try_example
from facemark.training.scoring import score

CARD = Card(
    "skull",
    data="Clinical head CT from SkullFix (Kodym, Li, Egger and others), made from CQ500 (Qure.ai "
    "and CARING); the Bielefeld mean skull (Achenbach et al. 2018, Gietzen et al. 2019); mandibles "
    "from PDDCA (Sharp and others); the ArtiSynth skull; the SPL Head and Neck Atlas; and the "
    "Visible Human female (U.S. National Library of Medicine). Most skulls with jaws are composed "
    "from these. Heads from ICT-FaceKit (USC, MIT licence) showed it what is not a skull.",
    labels="Model-labelled, by registration and geometric definitions. No practitioner has checked "
    "the labels or the definitions, and error against them is not accuracy against people.",
    terms="CC BY-NC-SA 4.0: non-commercial use only, with credit, and shared alike.",
    limits="It knows adults only, most of them patients of one region; a skull of a child's size "
    "is flagged. Where sutures are fused or do not show, points on them are estimates and stay "
    "doubtful. It has seen few real jaws and teeth, and no real surface scan of dry bone. Every "
    "point of a skullcap is doubtful, and a piece with only three or four landmarks may be "
    "refused. Thick CT slices limit every point.",
)
# As `python -m tests.benchmarks.sutures` prints them. Renew them with the weights.
AGAINST_SUTURES = (
    "Against sutures and not our labels: mean 1.5 mm at 4 plain junctions in two CTs, and 1.4 mm "
    "at 12 points where the separate bones of one modelled skull meet. These few cases also "
    "helped to make the method, and one of the CTs was trained on. Bregma, lambda and asterion "
    "are about 5 mm off where they stay doubtful. No points that people placed on human skulls "
    "could be had to test it."
)
TESTS = {"test": "crania", "test-jaws": "mandibles and whole heads"}


def measured(model: Model, folder: Path, what: str) -> str:
    rng = np.random.default_rng(0)
    examples = read_folder(folder, model.protocol)
    result = score([try_example(each, model, Method.FULL, rng) for each in examples], success_mm=4)
    return (
        f"On {len(examples)} unseen {what} in random poses, against the labels: mean "
        f"{result.mean_mm:.2f} mm, {result.success_rate:.1%} within 4 mm, NME {result.nme:.4f}; "
        f"{result.presence_right:.1%} rightly present or missing; "
        f"{result.within_uncertainty:.0%} within their uncertainty."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trained", type=Path)
    parser.add_argument("folders", type=Path, help="holds test and test-jaws")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    model = load_model(arguments.trained, "cpu")
    model = replace(model, card=replace(CARD, training=model.card.training))
    scores = (measured(model, arguments.folders / name, what) for name, what in TESTS.items())
    model = replace(model, card=replace(model.card, measured=" ".join([AGAINST_SUTURES, *scores])))
    save_model(model, arguments.out)
    print(model.card.text())


if __name__ == "__main__":
    main()
