import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from facemark.anatomy.landmarks import LandmarkSet, Status
from facemark.anatomy.names import in_protocol_codes
from facemark.formats.protocols import shipped_protocol

# A skull of its own, not the average that the names are checked against.
PLACES = {
    "g": (0, 33, 79), "n": (0, 22, 76), "ba": (0, -38, -14), "a": (0, -33, 86), "ss": (0, -39, 83),
    "sm": (0, -78, 80), "me": (0, -101, 76), "pg": (0, -93, 84), "b": (0, 98, -6),
    "op": (0, 5, -108), "o": (0, -44, -52), "l": (0, 40, -98), "ms_L": (54, -40, -24),
    "ecm_L": (30, -48, 45), "eu_L": (72, 20, -35),
}  # fmt: skip


def matched(pairs, seed=0):
    """`pairs` has `label=code` for each point, which lies at that code's place in any pose."""
    labels, codes = zip(*(pair.split("=") for pair in pairs.split()), strict=True)
    chance = np.random.default_rng(seed)
    points = np.array([PLACES.get(code, [np.nan] * 3) for code in codes]) + chance.normal(
        0, 2, (len(codes), 3)
    )
    points = points @ Rotation.random(rng=chance).as_matrix() * chance.choice([1, 0.1, 0.001])
    statuses = (Status.DOUBTFUL,) * len(labels)
    landmarks = LandmarkSet(
        "A", labels, points, statuses, points[:, 0], reasons={labels[0]: "faint"}
    )
    found, notes = in_protocol_codes(landmarks, shipped_protocol("skull"))
    assert found.reasons == {found.codes[0]: "faint"}
    return found.codes, codes, notes


@pytest.mark.parametrize(
    "pairs",
    [
        "N=n Ba=ba A=ss B=sm Me=me Pog=pg ANS=a",
        "N=n Ba=ba A=ss B=sm Me=me",
        "n=n ba=ba a=ss b=sm me=me",
        "Nasion=n Point-A=ss B_point=sm",
        "N=n BA=ba B=b G=g OP=op A=a",
        "N=n Ba=ba B=b ANS=a Me=me",
        "N=n Ba=ba Op=o G=g Me=me",
        "B=sm bregma=b",
        "B=b Lambda=l",
        "b=b n=n",
    ],
)
def test_a_name_is_settled_by_the_list_and_by_its_place(pairs):
    for seed in range(10):
        found, meant, _ = matched(pairs, seed)
        assert found == meant


@pytest.mark.parametrize(
    "pairs",
    [
        "B=b N=n",
        "A=a N=n Ba=ba Me=me",
        "B=absent N=n Ba=ba",
        "B=op N=n Ba=ba Me=me G=g",
        "Ms_L=ecm_L N=n Ba=ba Me=me G=g Pog=pg",
    ],
)
def test_a_name_that_stays_open_is_not_matched(pairs):
    found, _, notes = matched(pairs)
    assert found[0] == pairs.split("=")[0]
    assert notes[-1].endswith(f"may mean another landmark: {found[0]}.")
