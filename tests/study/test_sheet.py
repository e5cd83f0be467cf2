import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from facemark.anatomy.landmarks import Status
from facemark.study.edits import Action, Point, Setting
from facemark.study.exports import describe
from facemark.study.study import Study
from tests.study.studies import CODES, POSITIONS, PROTOCOL, predict

STEPS = {
    "place": lambda case, code, x: case.sheet().place(code, np.array([x, 1 / 3, -x])),
    "confirm": lambda case, code, x: case.sheet().confirm(code),
    "confirm all": lambda case, code, x: case.sheet().confirm_all(CODES),
    "missing": lambda case, code, x: case.sheet().mark_missing(code),
    "predict": lambda case, code, x: predict(case, POSITIONS + x, doubtful=[code]),
    "scale": lambda case, code, x: case.sheet().adjust(Setting.SCALE, abs(x) + 1, ""),
    "undo": lambda case, code, x: case.sheet().undo(),
    "redo": lambda case, code, x: case.sheet().redo(),
}


def state(sheet):
    return dict(sheet.points), dict(sheet.settings), sheet.prediction


@given(
    st.lists(
        st.tuples(st.sampled_from(list(STEPS)), st.sampled_from(CODES), st.floats(-1e6, 1e6)),
        max_size=20,
    )
)
def test_any_edits_survive_reopening_and_undo_exactly(steps):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "s.facemark")
        with closing(Study(path, create=True)) as study:
            case = study.add(Path("scan.ply"), PROTOCOL, "toy")
            past, future = [state(case.sheet())], []
            for name, code, x in steps:
                if STEPS[name](case, code, x) is None:
                    pass
                elif name == "undo":
                    future.append(past.pop())
                elif name == "redo":
                    past.append(future.pop())
                else:
                    past, future = [*past, state(case.sheet())], []
                assert state(case.sheet()) == past[-1]
            log = list(case.sheet().log)
        with closing(Study(path)) as study:
            sheet = study.cases[0].sheet()
            assert (sheet.log, len(sheet.redoable)) == (log, len(future))
            for expected in reversed(past):
                assert state(sheet) == expected
                sheet.undo()


def test_auto_placing_again_leaves_all_that_a_person_decided(case):
    sheet = case.sheet()
    predict(case)
    sheet.place("n", np.ones(3))
    sheet.confirm("b")
    sheet.mark_missing("po_L")
    sheet.take_import({"po_R": Point(Status.IMPORTED, (1, 2, 3))})
    decided = {code: sheet.points[code] for code in CODES[:4]}
    edit = predict(case, POSITIONS + 5)
    assert list(edit.changes.points) == ["or_L", "or_R"]
    assert {code: sheet.points[code] for code in decided} == decided
    assert case.prediction.points["n"].position == tuple(POSITIONS[0] + 5)


def test_confirm_all_is_one_bulk_action_that_skips_the_doubtful_and_the_unfound(case):
    predict(case, doubtful=["b"], absent=["or_R"])
    edit = case.sheet().confirm_all(CODES)
    assert edit.action is Action.CONFIRM_ALL
    assert describe(edit, 1) == "confirm all (4 landmarks): bulk action"
    assert case.landmarks().statuses == ("confirmed", "doubtful", *["confirmed"] * 3, "missing")
    assert case.reviewed_count() == 4
    assert not case.sheet().is_settled("or_R")


def test_the_review_order_is_doubt_first_and_holds_still(case):
    predict(case, doubtful=["n"], absent=["or_R"])
    order = ["n", "or_L", "po_R", "po_L", "b", "or_R"]
    assert case.review_order() == order
    case.sheet().place("n", np.zeros(3))
    assert case.review_order() == order


def test_confirming_keeps_an_estimate_an_estimate(case):
    case.sheet().estimate("or_R", np.ones(3))
    assert case.sheet().confirm("or_R") is None
    assert case.sheet().confirm_all(CODES) is None
    assert np.isnan(case.landmarks().observed(("or_R",))).all()


def test_an_import_is_unreviewed_and_spares_reviewed_points(case):
    sheet = case.sheet()
    sheet.place("n", np.ones(3))
    sheet.take_import({code: Point(Status.IMPORTED, (5, 5, 5)) for code in ("n", "b")})
    assert sheet.points["n"].position == (1, 1, 1)
    assert sheet.is_settled("b")
    assert not sheet.is_reviewed("b")


def test_the_log_says_who_moved_what_and_how_far(study, case):
    predict(case)
    study.author = "second"
    edit = case.sheet().place("n", POSITIONS[0] + (0.3, 0.4, 0))
    assert (edit.author, describe(edit, 10)) == ("second", "move n by 5.00 mm")
    assert case.sheet().points["n"].uncertainty_mm is None
    assert describe(case.sheet().undo(), 10) == "undo move n"
