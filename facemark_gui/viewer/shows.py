"""What the viewer can show beside the plain surface, and on which cases."""

from enum import Enum

from facemark.anatomy.names import partner
from facemark.anatomy.surface import Layer
from facemark_gui.session import Session


class Show(Enum):
    LABELS = "Labels"
    FAR = "Landmarks on the far side"
    RELIEF = "Relief"
    RAKING = "Raking light"
    COLOURS = "Colours and textures"
    SKIN = "Skin"
    DEBRIS = "Scanner table and noise"
    DENSITY = "CT density"
    SLICES = "CT slices"
    OUTLINE = "The surface's outline on the slices"
    LEVEL = "Slices in the Frankfort frame"
    HEAT = "Where the model looked"
    PEGS = "Tissue-depth pegs"
    GHOST = "Lost bone, mirrored from the other side"


def is_available(option: Show, session: Session) -> bool:
    case, shown = session.case, session.shown
    if not case or not shown:
        return False
    scan, protocol = shown.scan, case.protocol
    match option:
        case Show.LABELS | Show.FAR:
            return True
        case Show.RELIEF | Show.RAKING:
            return len(scan.surface.triangles) > 0
        case Show.COLOURS:
            return scan.surface.colours is not None or bool(scan.surface.textures)
        case Show.SKIN | Show.DENSITY:
            return scan.layer is Layer.BONE
        case Show.DEBRIS:
            return scan.debris is not None
        case Show.SLICES | Show.OUTLINE | Show.LEVEL:
            return scan.volume is not None
        case Show.HEAT:
            return not session.blind and any(part.prediction for part in case.parts)
        case Show.PEGS:
            has_sites = any(each.tissue_depth_mm for each in protocol.landmarks)
            return has_sites and case.mm_per_unit is not None
        case Show.GHOST:
            is_together = not any(part.is_loose for part in shown.visible.parts)
            return is_together and bool(session.sheet.points) and any(map(partner, protocol.codes))
