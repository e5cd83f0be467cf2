"""Train `face` and `face68` on from the shipped ones. Run it again to go on after a stop.

One model learns the points of both, at last with the two papers' networks alone. It is then cut in
two, and each half's papers' networks learn on, since they sample around their own landmarks.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from facemark.anatomy.protocol import Protocol
from facemark.anatomy.surface import Surface
from facemark.app.training.from_folder import read_folder
from facemark.formats.protocols import shipped_protocol
from facemark.formats.scans.table import read_scan
from facemark.placing.card import Card
from facemark.placing.model import Architecture, Model, Networks
from facemark.placing.model_file import load_model
from facemark.training.checkpoint import RunState, checkpoint_path, run_state
from facemark.training.inheritance import base_rows, inherit_networks, onto_base
from facemark.training.shape_fitting import fit_shape_model
from facemark.training.specimens import TrainingSpecimen, align, read_specimens
from facemark.training.view_pool import ViewPool
from recipes.face.folders import recipe_arguments
from recipes.face.labels import SHARED
from recipes.learning import Schedule, learn, lumps, refused_views, with_weights

NAMES = ("face", "face68")
JOINT_MINUTES, PAPERS_MINUTES, OWN_MINUTES = 38, 60, 6
_JOINT = {
    "refiner": (17, 2e-3),
    "voter": (2.5, 2e-3),
    "heatmap": (10, 7e-3),
    "regressor": (1, 3e-3),
}
_PAPERS: Schedule = {"heatmap": (28, 6e-3), "regressor": (4, 3e-3)}
_OWN: Schedule = {"heatmap": (26, 2e-3), "regressor": (6, 2e-3)}
_SKULLS = ("visible-human-male", "visible-human-female.nii.gz")
_SKULL_SCALES = (0.85, 0.95, 1.05, 1.15, 1.25)
# A skull or a lump is as smooth as a forehead or a cheek. Calling these absent would lose them.
_SMOOTH = ("g", "n", "pg", "me", "go_L", "go_R", *map(str, range(1, 28)))


def joint_protocol() -> Protocol:
    face, face68 = map(shipped_protocol, NAMES)
    own = [landmark for landmark in face.landmarks if landmark.code not in SHARED]
    return Protocol("faces", (*face68.landmarks, *own), span=face68.span)


def joint_specimens(work: Path) -> list[TrainingSpecimen]:
    """In the shipped models' frame."""
    base, codes = load_model("face68", "cpu"), joint_protocol().codes
    specimens = read_specimens(read_folder(work / "train"), codes, base.shape.size_mm)[0]
    return onto_base(align(specimens), base, base_rows(base, codes))


def joint_model(specimens: list[TrainingSpecimen]) -> Model:
    """With the weights of the shipped `face68`, and those of `face` for its other landmarks."""
    protocol, bases = joint_protocol(), [load_model(name, "cpu") for name in NAMES]
    face, face68 = (inherit_networks(base, base_rows(base, protocol.codes)) for base in bases)
    own = ~np.isin(protocol.codes, bases[1].protocol.codes)
    for name, tensor in face68.state_dict().items():
        if "landmark_" in name:
            tensor.view(len(own), -1)[own] = face.state_dict()[name].view(len(own), -1)[own]
    networks = with_weights(Networks(len(own), Architecture()), face68)
    shape = fit_shape_model(specimens, bases[0].shape.size_mm, symmetric=True)
    return Model(protocol, shape, networks, Card(protocol.name))


def rows_of(protocol: Protocol) -> np.ndarray:
    """Where (L,) its landmarks stand in the joint protocol."""
    codes = joint_protocol().codes
    return np.array([codes.index(SHARED.get(code, code)) for code in protocol.codes])


def narrowed(joint: Model, protocol: Protocol) -> Model:
    rows, shape = rows_of(protocol), joint.shape
    partners = np.array([list(rows).index(partner) for partner in shape.partners[rows]])
    shape = replace(shape, mean=shape.mean[rows], modes=shape.modes[:, rows], partners=partners)
    return Model(protocol, shape, inherit_networks(joint, rows).eval(), Card(protocol.name))


def _lookalikes(data: Path) -> Iterator[Surface]:
    for name in _SKULLS:
        bone = read_scan(data / "ct" / name).surface
        yield from (replace(bone, vertices=scale * bone.vertices) for scale in _SKULL_SCALES)
    yield from lumps(np.random.default_rng(0))


def trained_path(work: Path, name: str) -> Path:
    return checkpoint_path(work / f"{name}.safetensors")


def _trained(
    model: Model, pool: Callable[[], ViewPool], schedule: Schedule, minutes: float, checkpoint: Path
) -> Model:
    spent = 0.0
    if checkpoint.exists():
        model, spent = load_model(checkpoint, "cpu"), run_state(checkpoint).spent_seconds
    if spent < 60 * minutes:
        learn(model, pool(), schedule, RunState(60 * minutes, spent, 1, 0), checkpoint)
    return model


def train(data: Path, work: Path, papers: bool) -> None:
    specimens = joint_specimens(work)
    joint = joint_model(specimens)

    def joint_pool() -> ViewPool:
        pool = ViewPool(specimens, joint.shape)
        pool.lookalikes = refused_views(_lookalikes(data), joint, _SMOOTH)
        return pool

    if not papers:
        joint = _trained(joint, joint_pool, _JOINT, JOINT_MINUTES, trained_path(work, "joint"))
    pool = partial(ViewPool, specimens, joint.shape)
    joint = _trained(joint, pool, _PAPERS, PAPERS_MINUTES, trained_path(work, "papers"))
    for protocol in map(shipped_protocol, NAMES):
        model, rows = narrowed(joint, protocol), rows_of(protocol)
        own = [replace(specimen, labels=specimen.labels[rows]) for specimen in specimens]
        pool = partial(ViewPool, own, model.shape)
        _trained(model, pool, _OWN, OWN_MINUTES, trained_path(work, protocol.name))


if __name__ == "__main__":
    parser = recipe_arguments(__doc__)
    parser.add_argument("--papers", action="store_true", help="train only the papers' two networks")
    train(**vars(parser.parse_args()))
