import numpy as np
import pytest
from msgspec import structs

from facemark.anatomy.assembly import Assembly, Join, Seat
from facemark.anatomy.motions import as_rows
from facemark.formats.scans.table import write_surface
from facemark.reports.colouring import part_colour
from facemark.study.arranging import take_assembly
from tests.gui.ball import LARGE, SMALL
from tests.gui.user import cells_of


def shows_part(user, number, *position):
    x, y = user.at(*position).astype(int)
    seen, wanted = user.picture()[y, x], np.array(list(bytes.fromhex(part_colour(number)[1:])))
    return np.allclose(seen / seen.sum(), wanted / wanted.sum(), atol=0.01)


def test_a_part_is_marked_moved_seated_hidden_and_joined_again(two):
    user, session, case = two, two.session, two.session.case
    assert (shows_part(user, 0, 0, 0, 50), shows_part(user, 1, 90, 0, 20)) == (True, True)
    for code, place in (("front", (0, 0, 50)), ("back", (90, 0, 20))):
        session.select(code)
        user.click(user.at(*place))
    assert (case.points()["back"].part, session.readings()[0].text) == (1, "")

    user.push("Move")
    user.drag(user.at(90, 0, 0), user.at(80, 30, 0))
    assert session.sheet.position("back") == pytest.approx([80, 30, 20], abs=1)
    assert (shows_part(user, 1, 80, 40, 17), session.readings()[0].text) == (True, "")
    middle = user.at(80, 30, 0)
    user.drag(*middle + np.array([(90, 0), (0, -90)]))
    assert case.into_case(1)[:3, 0] == pytest.approx([0, 1, 0], abs=0.05)
    user.press("Ctrl+Z", "Space")
    assert session.readings()[0].value == pytest.approx(np.linalg.norm([80, 30, 30]), abs=1)
    assert session.readings()[0].reconstructed
    assert cells_of(user.window.tabs.parts.list)[1][3] == "seated by hand"

    user.choose("part_alone")
    assert user.view.sight.pick(user.at(0, 0, 50)) is None
    assert user.view.landmark_at(user.screen("front")) is None
    session.select("front")
    assert user.view.sight.pick(user.at(0, 0, 50)) is not None
    user.press(*["Ctrl+Z"] * 5)
    assert (len(case.parts), len(session.shown.parts), session.shown.mesh.tints) == (1, 1, None)


def test_a_part_is_cut_off_along_a_line_and_put_back_by_three_points(two):
    user, case = two, two.session.case
    user.press("G")  # relief still tells the parts apart
    x, y = user.at(90, 0, 20).astype(int)
    assert user.picture()[y, x].argmax() == 2
    user.press("G")

    user.pick_row(user.window.tabs.parts.list, "1")
    user.choose("split_line")
    for corner in ((-55, 20), (55, 20), (55, 55), (-55, 55)):
        user.click(user.at(*corner, 0))
    user.press("Space")
    assert (len(case.parts), shows_part(user, 2, 0, 30, 40)) == (3, True)
    user.push("Match points")
    for x, y in ((-25, 25), (25, 25), (0, 42)):
        user.click(user.at(x, y, 0))
        user.click(user.at(-x, -y, 0))
    assert case.into_case(2)[:3, :3] == pytest.approx(np.diag([-1, -1, 1]), abs=0.06)
    assert case.log.edits[-1].title.startswith("seat part 3 by 3 points")


def test_dropped_scans_become_one_case_whose_jaw_opens_and_whose_lost_parts_are_found(
    start, tmp_path
):
    user, paths = start(), [tmp_path / "a.ply", tmp_path / "b.ply"]
    for surface, path in zip((LARGE, SMALL), paths, strict=True):
        write_surface(surface, path)
    user.drop(*paths)
    case, other = user.session.study.cases
    other.first_part.set_scale(1)
    user.push("They are parts of one specimen")
    panel = user.window.tabs.parts
    assert [part.state.scale for part in case.parts] == [None, 1]
    seat = Seat(as_rows(np.eye(4)))
    jaw = structs.replace(seat, uncertainty_mm=1.0, hinge=(0, 0, 1, 0, 0, -1))
    take_assembly(case, Assembly((seat, jaw), (Join((0, 1), 0.8, 31.0),)))
    user.settle()
    assert cells_of(panel.joins) == [["Parts 1 and 2", "0.8 mm", "31 mm"]]
    slider, edits = panel.opening, len(case.log.edits)
    user.drag((6, slider.height() / 2), (slider.width() - 1, slider.height() / 2), on=slider)
    assert [edit.title for edit in case.log.edits[edits:]] == ["open the jaw to 20°"]
    assert shows_part(user, 1, 90 * np.cos(np.radians(20)), 90 * np.sin(np.radians(20)), 20)

    user.window.close()
    for path in paths:  # each to a folder of its own
        (tmp_path / path.stem).mkdir()
        path.rename(tmp_path / path.stem / "scan.ply")
    user = start(user.window.preferences.default_study)
    for path in paths:
        assert f"{path.name} is no longer where it was" in user.messages
        with user.answering(str(tmp_path / path.stem / "scan.ply")):
            user.choose("find_scan")
    user.open_tab("Parts")
    assert (len(user.session.shown.parts), user.window.tabs.parts.opening.value()) == (2, 40)
