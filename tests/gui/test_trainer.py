"""From a small study to an adopted model, with the real child processes."""

import shutil
import sys
from dataclasses import replace

import numpy as np
import psutil
import pytest
import pyvista
from safetensors.numpy import load_file, save_file

from facemark.anatomy.protocol import Landmark
from facemark.anatomy.surface import Surface
from facemark.errors import FacemarkError
from facemark.formats.landmarks.table import write_landmarks
from facemark.formats.scans.table import write_surface
from facemark.placing.library import describe_model, model_path
from facemark_gui.session import Tab
from facemark_resources import EXAMPLE
from tests.gui.user import cells_of
from tests.shapes import CODES, knobbly


def skulls(folder, count):
    """The example, stretched a little in another way each time."""
    folder.mkdir()
    mesh = pyvista.read(EXAMPLE)
    for seed in range(count):
        stretch = np.random.default_rng(seed).normal(1, 0.015, 3)
        write_surface(Surface(mesh.points * stretch, mesh.regular_faces), folder / f"{seed}.ply")
    return folder


def test_from_a_small_study_to_an_adopted_model(start, tmp_path):
    user = start(skulls(tmp_path / "scans", 4))
    window, cases = user.window, user.session.study.cases
    window.placing.placer.add(cases)
    user.settle()

    # The lab's own protocol: the skull's, and one more landmark, 8 mm above glabella.
    sizes = window.size(), window.docks.cases.size(), window.tabs.size()
    assert window.width() == 1366
    user.open_tab("Trainer")
    with user.answering(lambda editor: editor.landmarks.append(Landmark("brow"))):
        user.push("Copy…")
    with user.answering(None):
        user.push("Use in this study")
    for case in cases[:3]:
        sheet, vertices = case.sheet(), pyvista.read(case.first_part.path).points
        sheet.confirm_all()
        sheet.confirm("g")  # even if the model doubts it
        g, b = sheet.position("g"), sheet.position("b")
        aim = g + 8 * (b - g) / np.linalg.norm(b - g)
        sheet.place("brow", vertices[np.linalg.norm(vertices - aim, axis=1).argmin()])
    glabella, back = cases[1].sheet().position("g"), cases[1].sheet().position("op")
    cases[1].sheet().place("g", glabella + 0.1 * (glabella - back))

    # Starting shows the fault first, and leads to it.
    user.open_tab("Train")
    user.push("Start training")
    assert window.trainer.training.plan is None
    assert ["case-002", "g", "It lies off the surface.", "the point"] in cells_of(
        window.trainer_tab.data.list
    )
    user.pick_row(window.trainer_tab.data.list, "case-002")
    user.push("Show it in the workbench")
    assert (user.session.case, user.session.selected) == (cases[1], "g")
    assert (window.size(), window.docks.cases.size(), window.tabs.size()) == sizes
    user.press("Ctrl+Z", "F6")
    user.open_tab("Train")
    assert window.trainer_tab.run.form.base.currentText() == "The model skull"
    window.trainer_tab.run.form.held_out.setValue(1)
    user.push("Start training")
    training = window.trainer.training
    assert [each.name for each in training.plan.dataset.examples] == [c.name for c in cases[:3]]

    # Work goes on meanwhile, and a kill costs no checkpoint.
    user.wait_until(lambda: training.progress.curve)
    if sys.platform != "win32":
        assert psutil.Process(training.child.worker.pid).nice() > psutil.Process().nice()
    assert training.progress.curve[0].held_out_mm > 0
    assert "left" in training.state
    user.wait_until(lambda: not window.trainer_tab.run.curves.background.busy)
    assert window.trainer_tab.run.curves.picture.width() > 500
    user.press("F6", "M")
    assert cases[1].sheet().points["g"].status == "missing"
    psutil.Process(training.child.worker.pid).kill()
    user.wait_until(lambda: training.is_paused)
    assert "memory" in user.messages
    curve = training.progress.curve
    user.push("Resume")
    child = training.child.worker.pid
    window.close()
    assert not psutil.pid_exists(child)

    user = start()
    window, training, cases = user.window, user.window.trainer.training, user.session.study.cases
    assert "is not finished" in user.messages
    assert training.progress.curve == curve
    window.trainer.training.show()
    user.push("Finish now")
    user.wait_until(lambda: not training.child.busy)
    assert not user.messages
    judge = window.trainer_tab.judge
    assert judge.isVisible()
    assert [row[0] for row in cells_of(judge.by_case)] == [e.name for e in training.plan.judged]
    assert "on 1 point that a person placed" in judge.summary.text()
    assert "0.00 mm" not in judge.summary.text() + judge.notes.text()
    brow, *accepted = cells_of(judge.by_landmark)
    assert (brow[:3], bool(brow[3])) == (["brow", "1", ""], True)
    assert all(row[1:5] == [""] * 4 and row[5] for row in accepted)  # the base placed these
    assert training.comparison.overall().accepted.mean_mm < 5
    assert [case.model for case in cases] == ["skull"] * 4

    user.push("Adopt this model")
    assert not training.run.folder.exists()
    info = describe_model(cases[3].model)
    assert info.card.terms == describe_model("skull").card.terms
    assert "on 2 specimens" in info.card.training
    assert "set wide" in info.card.measured  # most labels are the base's own points
    assert "case-00" not in info.card.text()
    user.open_tab("Workbench")
    user.press("Shift+A")  # the last case has the old model's points, and no brow
    assert cases[3].first_part.prediction.model_checksum == info.checksum
    assert "brow" in cases[3].points()
    assert np.linalg.norm(cases[3].sheet().position("g") - glabella) < 10
    assert cases[0].first_part.prediction.model == "skull"


def test_a_folder_is_checked_and_one_window_trains_at_a_time(start, tmp_path):
    (folder := tmp_path / "labelled").mkdir()
    for seed in range(6):
        scan, labels = knobbly(seed)
        if seed == 1:
            labels = replace(labels, positions=labels.positions * (-1, -1, 1))
        if seed == 2:
            labels = replace(labels, positions=labels.positions[[0, 1, 2, 4, 3, 5, 6]])
        if seed == 3:
            labels = knobbly(30)[1]
        write_surface(scan.surface, folder / f"k{seed}.ply")
        if seed != 4:
            write_landmarks([labels], folder / f"k{seed}.csv")
    user, other = start(), start().window.trainer.training
    user.activate()
    window, page, training = user.window, user.window.trainer_tab.data, user.window.trainer.training
    user.press("F6")
    user.open_tab("Data")
    user.push("Check the data")
    assert "No case has a point" in user.messages
    with user.answering(str(folder)):
        page.source.activated.emit(1)
    user.push("Check the data")
    rows = {row[0]: row for row in cells_of(page.list)}
    assert list(rows) == ["", "k1", "k2", "k3", "k4.ply"]
    assert "was converted" in rows["k1"][2]
    assert rows["k2"][1:3] == ["ear_L, ear_R", "Left and right are swapped."]
    assert "belong to another scan" in rows["k3"][2]
    assert "no landmark file" in rows["k4.ply"][2]
    assert page.summary.text().startswith("26 labels on 4 cases will be used")
    tick = page.list.model().index([row[0] for row in cells_of(page.list)].index("k2"), 3)
    user.click(page.list.visualRect(tick).center().toTuple(), on=page.list.viewport())
    assert page.summary.text().startswith("28 labels")

    user.pick_row(page.list, "k2")
    with user.answering(None):
        user.push("Show it in the workbench")
    assert (user.session.case.protocol.codes, user.session.selected) == (CODES, "ear_L")
    assert len(user.session.sheet.points) == 7

    user.press("F6")
    (folder / "k3.ply").unlink()
    assert not window.trainer.data.checked
    user.push("Check the data")
    assert page.summary.text().startswith("28 labels")  # the choice about k2 holds
    user.push("Next: train")
    assert window.trainer.choices.base is None
    user.push("Start training")
    other.recall()
    with pytest.raises(FacemarkError, match="Another Facemark window is training"):
        other.resume()
    user.wait_until(lambda: training.child.worker.pid)
    psutil.Process(training.child.worker.pid).kill()
    user.wait_until(lambda: training.is_paused)
    user.press("F6")
    user.push("Resume")
    user.press("F6")
    user.push("Pause")
    assert training.child.worker.pid is None
    assert training.state.startswith("Paused")
    with user.answering(None):
        user.push("Discard…")
    assert not training.run.folder.exists()


def test_the_library_takes_sound_models_only(user, tmp_path):
    window, skull = user.window, model_path("skull")
    (tmp_path / "cut.safetensors").write_bytes(skull.read_bytes()[:-1000])
    (tmp_path / "broken.safetensors").write_bytes(skull.read_bytes()[:-4000] + b"\xff" * 4000)
    save_file(load_file(skull), tmp_path / "foreign.safetensors")
    (tmp_path / "sound.safetensors").write_bytes(skull.read_bytes()[:-4] + bytes(4))
    user.open_tab("Trainer")
    user.open_tab("Model library")
    before = cells_of(window.trainer_tab.models.list)
    for name in ("cut", "broken", "foreign"):
        with user.answering(str(tmp_path / f"{name}.safetensors")):
            user.push("Import…")
        assert f"{name}.safetensors is damaged, or is not a Facemark model" in user.messages
    assert cells_of(window.trainer_tab.models.list) == before

    with user.answering(str(tmp_path / "sound.safetensors")):
        user.push("Import…")
    assert len(cells_of(window.trainer_tab.models.list)) == len(before) + 1
    assert describe_model("skull").card.terms in window.trainer_tab.models.card.toPlainText()
    with user.answering(str(tmp_path / "out")):
        user.push("Export…")
    assert (tmp_path / "out.safetensors").read_bytes() == (
        tmp_path / "sound.safetensors"
    ).read_bytes()

    user.push("Use in this study")
    user.drop(shutil.copy(EXAMPLE, tmp_path))
    assert user.session.tab is Tab.WORKBENCH
    assert user.session.case.model == window.trainer.models.selected.key
    user.press("F6")
    user.push("Remove…")
    assert "The open study uses" in user.messages

    # The choice was for that study alone.
    with user.answering(str(tmp_path / "next")):
        user.choose("new_study")
    user.drop(tmp_path / EXAMPLE.name)
    assert (user.session.study.path.stem, user.session.case.model) == ("next", "skull")
