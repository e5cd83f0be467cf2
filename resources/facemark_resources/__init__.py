"""The files that ship with Facemark: protocols, models and the example."""

from pathlib import Path

FOLDER = Path(__file__).parent
