"""Cut `face` and `face68` out of the model that learned both, then calibrate and measure each."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from facemark.anatomy.protocol import Protocol
from facemark.app.training.from_folder import read_folder
from facemark.formats.protocols import shipped_protocol
from facemark.placing.card import Card
from facemark.placing.model import Model
from facemark.placing.model_file import load_model, save_model
from facemark.training.calibration import calibrated
from facemark.training.inheritance import base_rows, inherit_networks
from facemark.training.specimens import read_specimens
from recipes.face.folders import recipe_arguments
from recipes.face.heads import HeadModel
from recipes.face.labels import SHARED
from recipes.face.scores import on_made_heads, on_real_faces
from recipes.face.surface import surface_model

DATA = (
    "Synthetic heads drawn from ICT-FaceKit (USC Institute for Creative Technologies), a model of "
    "identities and expressions learned from real scans. Hair, beards, full cheeks, tubing, noise, "
    "holes and cuts were added. No real scan was trained on."
)
TERMS = (
    "ICT-FaceKit is under the MIT licence, copyright 2020 USC Institute for Creative Technologies."
)
LABELS = {
    "face": "Model-labelled on ICT-FaceKit's mesh; no practitioner has checked the labels or "
    "their definitions.",
    "face68": "ICT-FaceKit's own 68 vertices, in Multi-PIE order.",
}
LIMITS = (
    "It knows adults only, and has not been tried on injured or decomposed faces. It sees shape "
    "and no colour, so it infers the edges of lips and brows, and of eyelids on a smooth scan. "
    "Points that are found by touch or lie on featureless skin stay doubtful. A point may be put "
    "on hair that hides it, or on the flat cut where a CT's field ends. It fits a model of ICT "
    "heads to the skin, so its errors on those flatter it. The uncertainties are "
    "calibrated on synthetic heads, and are too small for real ones."
)
# A skull has a jaw line and brows too, so face68 must ask more of a scan to refuse one.
STRICTNESS = {"face": 1.0, "face68": 1.18}
LEAST_UNCERTAINTY_SCALE = 2.4  # calibration sees only synthetic heads, which are easier


def narrowed(joint: Model, protocol: Protocol) -> Model:
    """The same networks, for those of their landmarks that `protocol` has."""
    rows = base_rows(joint, tuple(SHARED.get(code, code) for code in protocol.codes))
    shape = joint.shape
    partners = np.array([list(rows).index(partner) for partner in shape.partners[rows]])
    shape = replace(shape, mean=shape.mean[rows], modes=shape.modes[:, rows], partners=partners)
    training = f"{joint.card.training} The landmarks are those of face and face68 together."
    card = Card(protocol.name, DATA, LABELS[protocol.name], TERMS, training, limits=LIMITS)
    return Model(protocol, shape, inherit_networks(joint, rows).eval(), card)


def finished(model: Model, data: Path, work: Path) -> Model:
    examples = read_folder(work / "validation", model.protocol)
    codes, shape = model.protocol.codes, model.shape
    specimens, _ = read_specimens(examples, codes, shape.size_mm, np.inf, nullcontext)
    model = calibrated(model, training=[], held_out=specimens)
    model = replace(
        model,
        familiarity=model.familiarity * STRICTNESS[model.protocol.name],
        uncertainty_scale=max(model.uncertainty_scale, LEAST_UNCERTAINTY_SCALE),
        surface=surface_model(HeadModel(data), model),
    )
    sentences = [*on_made_heads(model, work), *on_real_faces(model, data)]
    return replace(model, card=replace(model.card, measured=" ".join(sentences)))


def main() -> None:
    parser = recipe_arguments(__doc__)
    parser.add_argument("out", type=Path, help="the folder for the two model files")
    arguments = parser.parse_args()
    joint = load_model(arguments.work / "joint.safetensors", "cpu")
    arguments.out.mkdir(parents=True, exist_ok=True)
    for name in LABELS:
        model = finished(narrowed(joint, shipped_protocol(name)), arguments.data, arguments.work)
        save_model(model, arguments.out / f"{name}.safetensors")
        print(model.card.text(), end="\n\n")


if __name__ == "__main__":
    main()
