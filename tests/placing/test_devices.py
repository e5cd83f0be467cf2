"""What a GPU runs, tried on the processor; and on CUDA too, where there is one."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree

import facemark
from facemark.geometry.alignment import Similarity
from facemark.geometry.neighbours import farthest_points
from facemark.geometry.sampling import Sampler
from facemark.networks.layers import nearest_neighbours, neighbours_at_once
from facemark.placing.card import Card
from facemark.placing.coarse import find_heat, regress
from facemark.placing.devices import FELL_BACK
from facemark.placing.pose import likely_poses
from facemark.placing.refinement import detect
from facemark.placing.sampled_scan import SampledScan
from facemark.placing.searches import farthest_at_once, ranked_at_once, ranked_rows
from facemark.placing.view import PosedScan
from facemark.training.dataset import Dataset, example_of
from facemark.training.loop import PLANS, prefetched
from facemark.training.optimiser import Optimiser
from facemark.training.preparation import prepare
from facemark.training.view_pool import ViewPool
from tests.placing.second_device import DEVICE, SecondDevice
from tests.shapes import knobbly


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


@given(st.integers(0, 1000), st.sampled_from([1, 4, 16]))
def test_the_graph_by_comparing_everything_is_the_trees(seed, stride):
    points = torch.from_numpy(cloud(seed, 200)).double()[None]
    by_tree, at_once = (
        find(points, 6, stride) for find in (nearest_neighbours, neighbours_at_once)
    )
    assert torch.equal(by_tree.sort().values, at_once.sort().values)


def test_the_stand_in_for_a_gpu_catches_a_tensor_on_the_wrong_device():
    with SecondDevice():
        there = torch.ones(3, device=DEVICE)
        assert (there * 2 + torch.ones(3).to(DEVICE)).cpu().numpy().sum() == 9
        with pytest.raises(RuntimeError, match="two devices"):
            there[1:] + torch.ones(2)
        with pytest.raises(TypeError, match="as an array"):
            there.exp().numpy()


@pytest.mark.parametrize("name", ["skull", "face"])
def test_placing_keeps_each_tensor_on_its_device(name):
    model = facemark.load_model(name, device="cpu")
    sampler = Sampler(facemark.read_scan(facemark.EXAMPLE).surface)
    pyramid = SampledScan(sampler, 2 * model.shape.size_mm).pyramid  # coarse, for speed
    view = PosedScan(pyramid, Similarity.of())

    @torch.inference_mode()
    def stages(view):
        rng = np.random.default_rng(0)
        return (
            regress(view, model),
            find_heat(view, model, samplings=1).peaks,
            detect(view, model, model.shape.mean, 2, rng).positions,
            len(likely_poses(pyramid, model.networks)),
        )

    expected = stages(view)
    with SecondDevice():
        assert model.networks.to(DEVICE).device == DEVICE
        results = stages(replace(view, device=DEVICE))
    for result, each in zip(results, expected, strict=True):
        assert np.median(np.abs(result - each)) < 1e-3


def test_training_keeps_each_tensor_on_its_device():
    start = prepare(Dataset((example_of(*knobbly(2)),)), Card("test"))
    rng = np.random.default_rng(0)
    with SecondDevice():
        networks = start.model.networks.to(DEVICE).train()
        pool = ViewPool(start.training, start.model.shape, DEVICE)
        pool.batch_factor = 1
        for name, plan in PLANS.items():
            loss = plan.loss(networks, next(plan.batches(networks, pool, rng)))
            Optimiser(networks.get_submodule(name), 1).step(loss, plan.rate)
            assert (loss.device, loss.isfinite().item()) == (DEVICE, True)


def test_prefetching_keeps_the_order_and_passes_on_an_error():
    def batches():
        yield from range(40)
        raise torch.OutOfMemoryError

    ahead = prefetched(batches())
    assert [next(ahead) for _ in range(40)] == list(range(40))
    with pytest.raises(torch.OutOfMemoryError):
        next(ahead)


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
        "import sys, torch, scipy.spatial, scipy.optimize, scipy.ndimage;"
        "import msgspec, safetensors.torch, threadpoolctl;"
        "before = {name.partition('.')[0] for name in sys.modules};"
        "import tests.benchmarks.speed.gpu;"
        "print(*{name.partition('.')[0] for name in sys.modules} - before)"
    )
    added = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert set(added) - sys.stdlib_module_names == {"facemark", "facemark_resources", "tests"}
