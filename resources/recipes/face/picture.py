"""Draw both protocols on ICT-FaceKit's mean head, for the manual."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from facemark.anatomy.surface import Surface
from facemark.formats.protocols import shipped_protocol
from recipes.face.heads import HeadModel
from recipes.face.labels import SHARED, Labeller
from recipes.face.shell import Shell
from recipes.skull.sheets import SheetCamera, SheetView

_TO_LPS = np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]).T
_NAMED_BELOW = ("ac", "t", "ls", "56", "57", "58", "59", "60", "66", "67", "68")
_HALF_WIDTH_MM = 90
_CENTRE = np.array([0, -65, -8])


def draw(data: Path, out: Path) -> None:
    heads, camera = HeadModel(data), SheetCamera(900)
    shell = Shell(heads).of(heads.neutral, eyes=0.1, mouth=-0.3, shoulders=False)
    skin = Surface(shell.vertices @ _TO_LPS, shell.triangles)
    marks = Labeller(heads).label(heads.neutral, heads.neutral)
    figure = Figure(figsize=(15, 5.3), layout="constrained")
    panels = (("face", (0, -1, 0)), ("face", (1, 0, 0)), ("face68", (0, -1, 0)))
    for axes, (name, eye) in zip(figure.subplots(1, 3), panels, strict=True):
        view = SheetView("", eye, _HALF_WIDTH_MM, 150)
        extent = (-_HALF_WIDTH_MM, _HALF_WIDTH_MM) * 2
        axes.imshow(camera.draw(skin, view, _CENTRE), extent=extent)
        for code in shipped_protocol(name).codes:
            if not (eye[0] and code.endswith("_R")):
                x, y = view.axes[:2] @ (marks[SHARED.get(code, code)] @ _TO_LPS - _CENTRE)
                axes.plot(x, y, ".", color="#d01010", markersize=4)
                text = code.partition("_")[0]
                below = text in _NAMED_BELOW
                axes.text(x, y + (-4.5 if below else 1.5), text, ha="center", size=8, c="navy")
        axes.set(title=name, xlim=(-85, 85))
        axes.set_axis_off()
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    draw(**vars(parser.parse_args()))
