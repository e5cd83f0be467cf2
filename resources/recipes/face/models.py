"""Finish the models from `recipes.face.train`: calibrate and measure each, and write its card."""

from dataclasses import replace
from pathlib import Path

from facemark.app.training.from_folder import read_folder
from facemark.geometry.sampling import unit
from facemark.placing.card import Card
from facemark.placing.model import Model
from facemark.placing.model_file import load_model, save_model
from facemark.placing.options import Method
from facemark.training.calibration import calibrated
from facemark.training.specimens import read_specimens
from recipes.face.folders import FOLDERS, recipe_arguments
from recipes.face.heads import HeadModel
from recipes.face.scores import label_spread_mm, on_made_heads, on_real_face, real_outcomes
from recipes.face.surface import surface_model
from recipes.face.train import JOINT_MINUTES, NAMES, OWN_MINUTES, PAPERS_MINUTES, trained_path

CARD = Card(
    "",
    data="Synthetic heads drawn from ICT-FaceKit (USC Institute for Creative Technologies), a "
    "model of identities and expressions learned from real scans. Folds, hair, and the faults of "
    "surface scanners and of CT were added. No real face was trained on. The bone of the Visible "
    "Human male and female (U.S. National Library of Medicine) showed it what is not a face.",
    terms="ICT-FaceKit is under the MIT licence, copyright 2020 USC Institute for Creative "
    "Technologies. The Visible Human data are courtesy of the U.S. National Library of Medicine.",
    training=f"{JOINT_MINUTES} minutes on one core with the landmarks of face and face68 together, "
    f"on {FOLDERS['train'][0]} heads. The pose network and the refiner went on from those of an "
    f"earlier model. The two papers' networks then had {PAPERS_MINUTES} minutes more, and "
    f"{OWN_MINUTES} with this model's own landmarks.",
    limits="It knows adults only, and has not been tried on injured or decomposed faces. It reads "
    "colour only at the edges of the lips, and infers brows and eyelids from shape. Points that "
    "are found by touch or lie on featureless skin stay doubtful. A point may be put on hair that "
    "hides it. Its errors on made heads flatter it. Its uncertainties rest on three real faces, "
    "which were also looked at when its labels and training heads were revised.",
)
LABELS = {
    "face": "Model-labelled on ICT-FaceKit's mesh; no practitioner has checked the labels or "
    "their definitions.",
    "face68": "ICT-FaceKit's own 68 vertices, in Multi-PIE order. Those at the corners of the "
    "eyes, under the nose and on the lips were moved by up to 4 mm to suit the usual conventions; "
    "no practitioner has checked that.",
}
# A skull has a jaw line and brows too, so face68 must ask more of a scan to refuse one.
STRICTNESS = {"face": 1.0, "face68": 1.15}


UPPER_LIP = ("ls", "cph_L", "cph_R", "50", "51", "52", "53", "54")
LOWER_LIP = ("li", "56", "57", "58", "59", "60")


def vermilion(model: Model) -> dict[str, tuple[float, float, float]]:
    """The way into each lip runs along the line from the root of the nose to the chin."""
    mean = dict(zip(model.protocol.codes, model.shape.mean, strict=True))
    top, chin = ("se", "pg") if "se" in mean else ("28", "9")
    _, y, z = unit((mean[chin] - mean[top]) * [0, 1, 1]).tolist()
    ways = dict.fromkeys(UPPER_LIP, (0.0, y, z)) | dict.fromkeys(LOWER_LIP, (0.0, -y, -z))
    return {code: way for code, way in ways.items() if code in mean}


def finished(name: str, data: Path, work: Path) -> Model:
    """Calibrated on made heads."""
    model = load_model(trained_path(work, name), "cpu")
    card = replace(CARD, name=name, labels=LABELS[name])
    model = replace(model, card=card, surface=surface_model(HeadModel(data), model))
    examples = read_folder(work / "validation", model.protocol)
    specimens = read_specimens(examples, model.protocol.codes, model.shape.size_mm)[0]
    model = calibrated(model, training=[], held_out=specimens)
    return replace(
        model, familiarity=model.familiarity * STRICTNESS[name], vermilion=vermilion(model)
    )


def main() -> None:
    parser = recipe_arguments(__doc__)
    parser.add_argument("out", type=Path, help="the folder for the two model files")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    arguments.out.mkdir(parents=True, exist_ok=True)
    models = {name: finished(name, data, work) for name in NAMES}
    real = {name: real_outcomes(model, data, Method.FULL) for name, model in models.items()}
    everyone = [outcome for outcomes in real.values() for outcome in outcomes]
    for name, model in models.items():
        sentences = [on_real_face(outcome, everyone) for outcome in real[name]]
        sentences.append(on_made_heads(model, work, Method.FULL))
        card = replace(model.card, measured=" ".join(sentences))
        spread = label_spread_mm(everyone)
        save_model(
            replace(model, card=card, label_spread_mm=spread), arguments.out / f"{name}.safetensors"
        )
        print(card.text(), f"Uncertainties are widened by {spread:.1f} mm.", sep="\n\n", end="\n\n")


if __name__ == "__main__":
    main()
