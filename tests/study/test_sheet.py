from dataclasses import replace

import numpy as np
from pytest import approx

from facemark.anatomy.protocol import Landmark
from facemark.anatomy.space import Unit
from facemark.app.record import describe_edit, describe_point
from facemark.app.review import by_doubt
from facemark.study.edits import Operation
from facemark.study.intake import take_import
from tests.study.studies import CODES, POSITIONS, PROTOCOL, imported, place_all, predict


def test_auto_placing_again_leaves_all_that_a_person_decided(case):
    sheet = case.sheet()
    predict(case)
    sheet.place("n", np.ones(3))
    sheet.confirm("b")
    sheet.mark_missing("po_L")
    take_import(sheet, {"po_R": imported((1, 2, 3))})
    decided = {code: sheet.points[code] for code in CODES[:4]}
    edit = predict(case, POSITIONS + 5)
    assert list(edit.changes.points) == ["or_L", "or_R"]
    assert {code: sheet.points[code] for code in decided} == decided
    assert case.first_part.prediction.points["n"].position == tuple(POSITIONS[0] + 5)


def test_confirm_all_is_one_bulk_action_that_skips_the_doubtful_and_the_unfound(case):
    predict(case, doubtful=["b"], absent=["or_R"])
    edit = case.sheet().confirm_all()
    assert edit.action is Operation.CONFIRM_ALL
    assert describe_edit(edit, case) == "confirm all (4 landmarks): bulk action"
    assert case.landmarks().statuses == ("confirmed", "doubtful", *["confirmed"] * 3, "missing")
    assert case.reviewed_count() == 4
    assert not case.sheet().is_settled("or_R")


def test_the_review_order_is_doubt_first_and_holds_still(case):
    predict(case, doubtful=["n"], absent=["or_R"])
    order = ["n", "or_L", "po_R", "po_L", "b", "or_R"]
    assert by_doubt(case) == order
    case.sheet().place("n", np.zeros(3))
    assert by_doubt(case) == order


def test_neither_moving_nor_confirming_makes_an_estimate_a_measured_point(case):
    case.sheet().estimate("or_R", np.ones(3))
    case.sheet().place("or_R", np.zeros(3), nudged=True)
    case.sheet().place("or_R", np.full(3, 5))
    assert case.sheet().confirm("or_R") is None
    assert case.sheet().confirm_all() is None
    assert np.isnan(case.landmarks().observed(("or_R",))).all()


def test_an_import_is_unreviewed_and_spares_reviewed_points(case):
    sheet = case.sheet()
    sheet.place("n", np.ones(3))
    take_import(sheet, {code: imported((5, 5, 5)) for code in ("n", "b")})
    assert sheet.points["n"].position == (1, 1, 1)
    assert sheet.is_settled("b")
    assert not sheet.is_reviewed("b")


def test_the_log_says_who_moved_what_and_how_far(study, case):
    predict(case, unit=Unit.CM)
    study.author = "second"
    edit = case.sheet().place("n", POSITIONS[0] + (0.3, 0.4, 0))
    assert (edit.author, describe_edit(edit, case)) == ("second", "move n by 5.00 mm")
    assert case.sheet().points["n"].uncertainty_mm is None
    assert describe_edit(case.sheet().undo(), case) == "undo move n"


def test_reviewing_a_point_keeps_who_made_it(case):
    predict(case)
    take_import(case.sheet(), {"b": imported((1, 2, 3))})
    case.sheet().confirm("n")
    case.sheet().confirm_all()
    assert [describe_point(case.points()[code]) for code in ("n", "b")] == [
        "placed by the model toy abababababab; confirmed by a person",
        "placed by somebody or something unknown, imported from the file with SHA-256 "
        "cdcdcdcdcdcd; confirmed by a person in bulk",
    ]


def test_a_prediction_gives_the_unit_even_if_every_point_is_settled(case):
    place_all(case.sheet())
    predict(case, unit=Unit.M, unit_guessed=True)
    assert (case.mm_per_unit, case.landmarks().unit_guessed) == (1000, True)
    case.first_part.set_scale(1000)
    assert (case.landmarks().unit, case.landmarks().unit_guessed) == (Unit.M, False)


def test_a_new_definition_takes_the_review_away_from_every_observer(case):
    def defined(words):
        return replace(
            PROTOCOL, landmarks=(Landmark("n", definition=words), *PROTOCOL.landmarks[1:])
        ), "toy"

    case.use(defined("On the suture."))
    for observer in ("", "second"):
        place_all(case.sheet(observer))
    case.use(defined("on  the suture."))
    assert case.reviewed_count() == 6
    case.use(defined("At the deepest point."))
    assert (case.reviewed_count(), case.reviewed_count("second")) == (5, 5)
    assert case.landmarks().reasons == {"n": "its definition has changed"}
    predict(case, POSITIONS + 1)
    assert case.sheet().position("n") == approx(POSITIONS[0])  # still a person's work
    case.sheet().confirm("n")
    assert case.landmarks().statuses[0] == "manual"
    for _ in range(3):
        case.log.undo()
    assert (case.reviewed_count(), case.reviewed_count("second")) == (6, 6)
