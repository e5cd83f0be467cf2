import unicodedata

import pytest

from facemark.anatomy.protocol import Landmark, Protocol
from facemark.errors import FacemarkError
from facemark.formats.protocols import read_protocol, write_protocol

OWN = Protocol("own", tuple(map(Landmark, ("crête", "n", "ba"))))


@pytest.mark.parametrize(
    ("form", "encoding"), [("NFD", "utf-8"), ("NFC", "utf-16"), ("NFC", "cp1252")]
)
def test_a_protocol_as_editors_save_it(form, encoding, tmp_path):
    write_protocol(OWN, path := tmp_path / "own.protocol.json")
    path.write_text(unicodedata.normalize(form, path.read_text("utf-8")), encoding)
    assert read_protocol(path) == OWN


def test_a_wrong_value_in_a_protocol_is_named(tmp_path):
    write_protocol(OWN, path := tmp_path / "own.protocol.json")
    path.write_bytes(path.read_bytes().replace(b': "bone"', b': "Bones"'))
    with pytest.raises(FacemarkError, match="Bones"):
        read_protocol(path)
