import numpy as np
import pytest
from PySide6.QtCore import QCoreApplication, QEvent, Qt

from facemark.formats.scans.table import write_surface
from facemark.geometry.joining import joined
from facemark_gui.preferences import Preferences
from facemark_gui.window import Window
from tests.gui.ball import BALL, LARGE, POSITIONS, SMALL, hollow_ball
from tests.gui.user import User
from tests.shapes import ball
from tests.study.studies import predict


@pytest.fixture
def start(qapp, tmp_path, monkeypatch):
    """Opens a window, as often as needed, with the same preferences."""
    assert qapp.platformName() != "offscreen", "the offscreen platform draws no surface"
    qapp.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs)
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    windows = []

    def start(*paths):
        windows.append(Window(Preferences(tmp_path / "home")))
        user = User(windows[-1])
        user.window.start(paths)
        user.settle()
        return user

    yield start
    for window in windows:
        window.close()
        window.deleteLater()
    QCoreApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def user(start):
    return start()


@pytest.fixture
def bare(user, tmp_path):
    """A user with the ball open, and no landmark on it."""
    write_surface(hollow_ball(hole=12), tmp_path / "ball.ply")
    user.window.opening.open_scan(tmp_path / "ball.ply", setup=(BALL, "none"))
    user.settle()
    return user


@pytest.fixture
def placed(bare):
    """The same with a prediction, in which `side` is doubtful."""
    cloud = ball(50, detail=3).vertices
    heat = np.exp(-((np.linalg.norm(cloud[:, None] - POSITIONS, axis=2) / 12) ** 2))
    predict(bare.session.case, POSITIONS, doubtful=["side"], heat=(cloud, heat))
    return bare


@pytest.fixture
def two(user, tmp_path):
    """A scan of two balls, which the user has split."""
    write_surface(joined([LARGE, SMALL]), tmp_path / "balls.ply")
    user.window.opening.open_scan(tmp_path / "balls.ply", setup=(BALL, "none"))
    user.settle()
    user.session.case.first_part.set_scale(1)
    user.choose("split_loose")
    return user
