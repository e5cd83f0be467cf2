import json
import pickle

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from facemark.errors import FacemarkError
from facemark.placing.library import model_path, shipped_models
from facemark.placing.model_file import load_model, save_model


@pytest.mark.parametrize("name", shipped_models())
def test_shipped_models_are_small_credited_and_survive_saving(name, tmp_path):
    model = load_model(name)
    assert model_path(name).stat().st_size < 20e6
    assert all((model.card.data, model.card.labels, model.card.terms, model.card.limits))
    save_model(model, tmp_path / "copy")
    copy = load_model(tmp_path / "copy")
    assert (copy.protocol, copy.card) == (model.protocol, model.card)
    np.testing.assert_equal(load_file(tmp_path / "copy"), load_file(model_path(name)))


def edited(path, change):
    tensors = load_file(model_path("skull"))
    with safe_open(model_path("skull"), "numpy") as file:
        header = json.loads(file.metadata()["facemark"])
    change(header, tensors)
    save_file(tensors, path, {"facemark": json.dumps(header)})


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(model_path("skull").read_bytes()[:-100]),
    "pickle": lambda path: path.write_bytes(pickle.dumps({"weights": [1]})),
    "foreign": lambda path: save_file({"weight": np.ones(3)}, path),
    "a layer lost": lambda path: edited(path, lambda _, t: t.pop("voter.output.bias")),
    "not finite": lambda path: edited(path, lambda _, t: t["voter.output.bias"].fill(np.nan)),
    "a landmark lost": lambda path: edited(path, lambda h, _: h["protocol"]["landmarks"].pop()),
    "a vast network": lambda path: edited(
        path, lambda h, _: h["architecture"]["refiner"].update(summary_width=10**5)
    ),
    "a vast sample": lambda path: edited(
        path, lambda h, _: h["architecture"]["heatmap"].update(points=10**7)
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_or_foreign_file_is_refused(damage, tmp_path):
    DAMAGE[damage](tmp_path / "lab.safetensors")
    with pytest.raises(FacemarkError, match=r"^lab.safetensors is damaged, or is not a Facemark"):
        load_model(tmp_path / "lab.safetensors")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    edited(tmp_path / "new", lambda header, _: header.update(format_version=2))
    with pytest.raises(FacemarkError, match="newer Facemark"):
        load_model(tmp_path / "new")
