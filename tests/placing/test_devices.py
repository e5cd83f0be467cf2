"""What a GPU runs, tried on the processor; and on CUDA too, where there is one."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

import facemark
from facemark.geometry.sampling import farthest_points
from facemark.placing.devices import FELL_BACK
from facemark.placing.searches import farthest_at_once, ranked_at_once, ranked_rows


def cloud(seed, count):
    rng = np.random.default_rng(seed)
    return (rng.normal(size=(count, 3)) * rng.uniform(0.2, 2, 3) + rng.normal(size=3)).astype("f4")


@given(st.integers(0, 1000))
def test_comparing_everything_finds_the_trees_neighbours(seed):
    points, centres = torch.from_numpy(cloud(seed, 500)).double(), cloud(seed + 1, 140)
    ranks = np.random.default_rng(seed).permutation(40)[:32]
    by_tree = ranked_rows(points, KDTree(points), centres, ranks)
    assert torch.equal(ranked_at_once(points, points.new_tensor(centres), ranks), by_tree)


@given(st.integers(0, 1000))
def test_batched_farthest_points_are_the_processors(seed):
    clouds = np.stack([cloud(seed, 400), cloud(seed + 1, 400)])
    batched = farthest_at_once(torch.from_numpy(clouds), 50).tolist()
    assert [set(rows) for rows in batched] == [set(farthest_points(each, 50)) for each in clouds]


def test_a_full_gpu_hands_placing_to_the_processor_and_says_so():
    def run_out(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 20.00 MiB")

    model = facemark.load_model(device="cpu")
    expected = facemark.place(facemark.EXAMPLE, model)
    model.networks.refiner.register_forward_pre_hook(run_out)
    result = facemark.place(facemark.EXAMPLE, model)
    np.testing.assert_array_equal(result.positions, expected.positions)
    assert FELL_BACK in result.notes
    assert FELL_BACK not in expected.notes


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_cuda_agrees_with_the_processor():
    cpu, cuda = (
        facemark.place(facemark.EXAMPLE, facemark.load_model(device=device)).positions
        for device in ("cpu", "cuda")
    )
    assert np.linalg.norm(cpu - cuda, axis=1).max() < 0.05


def test_the_gpu_benchmark_imports_nothing_that_a_bare_host_lacks():
    script = (
        "import sys, torch, scipy.spatial, scipy.optimize, safetensors.torch;"
        "before = {name.partition('.')[0] for name in sys.modules};"
        "import tests.benchmarks.speed.gpu;"
        "print(*{name.partition('.')[0] for name in sys.modules} - before)"
    )
    added = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(added) - sys.stdlib_module_names == {"facemark", "facemark_resources", "tests"}
