"""The skulls of the data folder, and what each is used for."""

import argparse
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

import numpy as np

from facemark.anatomy.surface import Surface
from facemark.formats.scans.table import read_scan, specimen_name
from facemark.formats.scans.volumes import read_volume
from facemark.geometry.extraction import extract
from recipes.skull.meshes import joined

LEFT_OUT = {
    "t001": "a child",
    "c054": "damaged face",
    "t069": "damaged face",
    "t016": "fused atlas",
}
LEFT_OUT |= dict.fromkeys(("c000", "c039", "c074", "c097"), "a band fused to the forehead")
HELD_OUT_MANDIBLES = ("0522c0003", "0522c0017", "0522c0079", "0522c0149")
ATLAS_BONES = (10, 25)  # skull and mandible in the SPL label map


class Use(StrEnum):
    TRAIN = "train"
    TEST = "test"
    TEST_JAWS = "test-jaws"


class SkullKind(StrEnum):
    CRANIUM = "cranium"  # a mask from clinical CT, cut off somewhere below the orbits
    HEAD = "head"  # a CT with jaw and neck
    MANDIBLE = "mandible"  # a mask without teeth
    LABEL_MAP = "label map"
    MESHES = "meshes"


@dataclass(frozen=True)
class SourceSkull:
    name: str
    kind: SkullKind
    use: Use
    paths: tuple[Path, ...]

    def surface(self) -> Surface:
        """The bone, in the coordinates that `read_scan` gives."""
        if self.kind is SkullKind.LABEL_MAP:
            volume = read_volume(self.paths[0])
            bones = np.isin(volume.values, ATLAS_BONES).astype(np.uint8)
            return extract(self.name, replace(volume, values=bones)).surface
        return joined([read_scan(path).surface for path in self.paths])

    def cuts(self) -> np.ndarray:
        """Planes (K, 4) where the scan ends in bone: outward normal, then offset in mm."""
        planes = []
        if self.kind is not SkullKind.MESHES:
            path = self.paths[0]
            volume = read_scan(path).volume if self.kind is SkullKind.HEAD else read_volume(path)
            assert volume is not None
            level = 300 if self.kind is SkullKind.HEAD else 0
            for end, sign in ((0, -1), (-1, 1)):
                if np.count_nonzero(volume.values[end] > level) > 50:
                    normal = sign * volume.normal
                    planes.append([*normal, normal @ volume.origins[end]])
        return np.reshape(planes, (-1, 4))


def list_cases(data: Path) -> list[SourceSkull]:
    def case(kind: SkullKind, use: Use, path: Path) -> SourceSkull:
        return SourceSkull(specimen_name(path), kind, use, (path,))

    crania = [
        case(SkullKind.CRANIUM, use, path)
        for use in (Use.TRAIN, Use.TEST)
        for path in sorted((data / "crania" / use).glob("*.nrrd"))
        if path.stem not in LEFT_OUT
    ]
    mandibles = [
        case(
            SkullKind.MANDIBLE,
            Use.TEST_JAWS if path.stem in HELD_OUT_MANDIBLES else Use.TRAIN,
            path,
        )
        for path in sorted((data / "mandibles").glob("*.nrrd"))
    ]
    return [
        *crania,
        *mandibles,
        case(SkullKind.HEAD, Use.TRAIN, data / "ct/visible-human-female.nii.gz"),
        case(SkullKind.HEAD, Use.TEST_JAWS, data / "ct/visible-human-male"),
        SourceSkull(
            "spl-atlas", SkullKind.LABEL_MAP, Use.TRAIN, (data / "skulls/spl-atlas-labels.nrrd",)
        ),
        SourceSkull(
            "artisynth", SkullKind.MESHES, Use.TRAIN, tuple(sorted(data.glob("skulls/artisynth-*")))
        ),
    ]


def recipe_arguments(description: str | None) -> argparse.ArgumentParser:
    """The arguments that every script of the recipe takes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds crania/, skulls/ and so on")
    parser.add_argument("work", type=Path, help="a folder for surfaces and fits, kept between runs")
    return parser
