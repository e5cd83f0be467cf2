"""The files that ship with Facemark: protocols, models and the example."""

from pathlib import Path

FOLDER = Path(__file__).parent
EXAMPLE = FOLDER / "example" / "skull.ply"  # a population average, in LPS millimetres
SUTURE_WEIGHTS = FOLDER / "sutures.safetensors"
HOWELLS = FOLDER / "howells.json"  # his groups' means and their pooled covariance
FONTS = FOLDER / "fonts"
REPORT_TEMPLATE = FOLDER / "report.typ"
