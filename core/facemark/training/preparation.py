"""From examples to an untrained model and the specimens that will teach and test it."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.placing.card import Card
from facemark.placing.model import Architecture, Model, Networks
from facemark.placing.view import SPACING
from facemark.training import inheritance
from facemark.training.examples import Example, Guard, learnable_codes
from facemark.training.shape_fitting import fit_shape_model, onto_midplane
from facemark.training.specimens import Specimen, align, read_specimens

_FEWEST_TO_SPLIT = 12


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
        training, held_out = _split(inheritance.onto_base(specimens, base, rows), seed)
        shape = inheritance.inherit_shape(training, base, rows)
        networks = inheritance.inherit_networks(base, rows)
    else:
        specimens, symmetric = onto_midplane(specimens)
        training, held_out = _split(specimens, seed)
        shape = fit_shape_model(training, size_mm, symmetric)
        networks = Networks(len(codes), Architecture())
    source = protocol or (base.protocol if base else None)
    protocol = _protocol(codes, training, source, card.name)
    return Prepared(Model(protocol, shape, networks.eval(), card), training, held_out)


def _split(specimens: list[Specimen], seed: int) -> tuple[list[Specimen], list[Specimen]]:
    """Hold out an eighth, by name so that a resumed run agrees, but no landmark's only teacher."""
    wanted = 0 if len(specimens) < _FEWEST_TO_SPLIT else np.clip(round(len(specimens) / 8), 3, 16)
    training, held_out = list(specimens), list[Specimen]()
    for specimen in sorted(specimens, key=lambda each: zlib.crc32(f"{each.name}{seed}".encode())):
        rest = [other for other in training if other is not specimen]
        if len(held_out) < wanted and (_placed(rest) == _placed(training)).all():
            training, held_out = rest, [*held_out, specimen]
    return training, held_out


def _placed(specimens: list[Specimen]) -> np.ndarray:
    return np.isfinite([specimen.labels[:, 0] for specimen in specimens]).any(0)


def _protocol(
    codes: tuple[str, ...], specimens: list[Specimen], source: Protocol | None, name: str
) -> Protocol:
    if source and source.codes == codes:
        return source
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
    return Protocol(name, landmarks, source.layer) if source else Protocol(name, landmarks)
