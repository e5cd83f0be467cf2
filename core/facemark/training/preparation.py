"""From examples to an untrained model and the specimens that will teach and test it."""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from facemark.anatomy.protocol import Landmark, Protocol, usual_span
from facemark.placing.card import Card
from facemark.placing.definitions import finish
from facemark.placing.model import Architecture, Model, Networks
from facemark.placing.shape_model import ShapeModel
from facemark.placing.view import SPACING
from facemark.training import inheritance
from facemark.training.examples import Example, Guard, learnable_codes
from facemark.training.shape_fitting import fit_shape_model, onto_midplane
from facemark.training.specimens import Specimen, align, read_specimens

_FEWEST_TO_SPLIT = 12
_RULE_TOLERANCE_MM = 2.5


@dataclass(frozen=True, eq=False)
class Prepared:
    model: Model
    training: list[Specimen]
    held_out: list[Specimen]


def prepare(
    examples: Sequence[Example],
    card: Card,
    protocol: Protocol | None,
    base: Model | None,
    seed: int,
    deadline: float,
    guard: Guard,
    kept_out: Collection[str] | None = None,
) -> Prepared:
    """`protocol` lends names and definitions. Reading stops at `deadline` (`time.monotonic()`)."""
    known = base.protocol.codes if base else ()
    codes = learnable_codes(examples, known)
    known_size = base.shape.size_mm if base else None
    specimens, size_mm = read_specimens(examples, codes, known_size, deadline, guard)
    seen = _placed(specimens) | np.isin(codes, known)
    codes = tuple(code for code, learnable in zip(codes, seen, strict=True) if learnable)
    specimens = align([replace(each, labels=each.labels[seen]) for each in specimens])
    if base:
        rows = inheritance.base_rows(base, codes)
        training, held_out = _split(inheritance.onto_base(specimens, base, rows), seed, kept_out)
        shape = inheritance.inherit_shape(training, base, rows)
        networks = inheritance.inherit_networks(base, rows)
    else:
        specimens, symmetric = onto_midplane(specimens)
        training, held_out = _split(specimens, seed, kept_out)
        shape = fit_shape_model(training, size_mm, symmetric)
        networks = Networks(len(codes), Architecture())
    source = protocol or (base.protocol if base else None)
    protocol = _protocol(codes, training, source, card.name)
    protocol = _with_obeyed_rules(protocol, training, shape)
    return Prepared(Model(protocol, shape, networks.eval(), card), training, held_out)


def _split(
    specimens: list[Specimen], seed: int, names: Collection[str] | None
) -> tuple[list[Specimen], list[Specimen]]:
    """Hold out an eighth, by name so that a resumed run agrees, but no landmark's only teacher."""
    if names is not None:
        held_out = [each for each in specimens if each.name in names]
        return [each for each in specimens if each not in held_out], held_out
    wanted = 0 if len(specimens) < _FEWEST_TO_SPLIT else np.clip(round(len(specimens) / 8), 3, 16)
    training, held_out = list(specimens), list[Specimen]()
    for specimen in sorted(specimens, key=lambda each: _lot(each.name, seed)):
        rest = [other for other in training if other is not specimen]
        if len(held_out) < wanted and (_placed(rest) == _placed(training)).all():
            training, held_out = rest, [*held_out, specimen]
    return training, held_out


def _lot(name: str, seed: int) -> bytes:
    return hashlib.sha256(f"{seed} {name}".encode(errors="replace")).digest()


def _placed(specimens: list[Specimen]) -> np.ndarray:
    return np.isfinite([specimen.labels[:, 0] for specimen in specimens]).sum(0) > 0


def _protocol(
    codes: tuple[str, ...], specimens: list[Specimen], source: Protocol | None, name: str
) -> Protocol:
    if source and source.codes == codes:
        return source.with_landmarks(source.landmarks)
    gaps = [
        np.where(np.isnan(each.truth[:, 0]), np.nan, each.view.gaps(np.nan_to_num(each.truth)))
        for each in specimens
    ]
    on_surface = np.ma.median(np.ma.masked_invalid(gaps), 0).filled(0) < 1.5 * SPACING
    defined = {landmark.code: landmark for landmark in source.landmarks} if source else {}
    landmarks = tuple(
        defined.get(code, Landmark(code, on_surface=bool(touches)))
        for code, touches in zip(codes, on_surface, strict=True)
    )
    if source is None:
        return Protocol(name, landmarks, span=usual_span(codes))
    return replace(source.with_landmarks(landmarks), name=name)


def _with_obeyed_rules(
    protocol: Protocol, specimens: list[Specimen], shape: ShapeModel
) -> Protocol:
    """Drop each rule that the labels consistently depart from: that lab defines it otherwise."""
    if not protocol.rules:
        return protocol
    moves = []
    for specimen in specimens[:24]:
        truth = specimen.truth
        present = np.isfinite(truth[:, 0])
        ruled = finish(specimen.view, shape.completed(truth), present, protocol, shape.size_mm)
        moves.append(ruled.positions - truth)
    typical = np.ma.median(np.ma.masked_invalid(moves), 0).filled(0)
    departs = dict(
        zip(protocol.codes, np.linalg.norm(typical, axis=1) * shape.size_mm, strict=True)
    )
    rules = tuple(rule for rule in protocol.rules if departs[rule.code] < _RULE_TOLERANCE_MM)
    return replace(protocol, rules=rules)
