"""Labelled folders in every mix of units."""

from dataclasses import replace

from facemark.anatomy.space import Unit
from facemark.formats.landmarks.table import write_landmarks
from facemark.formats.scans.table import write_surface
from tests.shapes import knobbly

# Millimetres to a unit of the mesh and of the labels, and the unit that the labels state.
MIXES = {
    "plain": (1, 1, None),
    "mesh in m": (1000, 1, Unit.MM),
    "mesh in cm": (10, 1, Unit.MM),
    "mesh in m, unstated": (1000, 1, None),
    "labels in m, unstated": (1, 1000, None),
    "both in cm": (10, 10, Unit.CM),
    "both in m, unstated": (1000, 1000, None),
    "both in m, called mm": (1000, 1000, Unit.MM),
    "both in mm, called m": (1, 1, Unit.M),
}


def write_in_units(folder, name, seed, mesh_mm, labels_mm, stated):
    scan, labels = knobbly(seed)
    surface = replace(scan.surface, vertices=scan.surface.vertices / mesh_mm)
    write_surface(surface, folder / f"{name}.ply")
    labels = replace(labels, positions=labels.positions / labels_mm, unit=stated)
    write_landmarks([labels], folder / f"{name}.csv")
