import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from facemark.geometry.neighbours import farthest_points
from facemark.networks import decoder, losses
from facemark.networks.configuration import Configuration
from facemark.networks.heatmap import HeatmapConfig, HeatmapNetwork, gaussian_heatmaps
from facemark.networks.layers import nearest_neighbours
from facemark.networks.regions import Regions
from facemark.networks.regressor import Regressor, RegressorConfig
from tests.networks import literal


def randomised(network):
    """Output layers start at zero, which would make any two forms agree."""
    torch.manual_seed(0)
    for weights in network.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    return network.double()


def cloud(points):
    return torch.randn(2, points, 6, dtype=torch.double, generator=torch.manual_seed(1))


@pytest.mark.parametrize("training", [False, True])
@pytest.mark.parametrize("normals", [False, True])
def test_heatmap_network_equals_its_literal_form(training, normals):
    network = randomised(HeatmapNetwork(5, HeatmapConfig(normals=normals, dropout=0)))
    network.train(training)
    fast, slow = network(cloud(80)), literal.heatmap_network(network, cloud(80))
    assert fast.shape == (2, 80, 5)
    torch.testing.assert_close(fast, slow, rtol=1e-4, atol=1e-5 * fast.abs().max().item())


@pytest.mark.parametrize(("landmarks", "points"), [(1, 20), (78, 100)])
def test_regressor_equals_its_literal_form(landmarks, points):
    network = randomised(Regressor(landmarks, RegressorConfig()))
    fast = network(cloud(points))
    assert fast.shape == (2, landmarks, 3)
    torch.testing.assert_close(fast, literal.regressor(network, cloud(points)))


def test_regressor_has_the_papers_size():
    count = sum(weights.numel() for weights in Regressor(78, RegressorConfig()).parameters())
    assert count == pytest.approx(4.16e6, rel=0.01)


@given(st.floats(-1, 2), st.floats(0, 1))
def test_adaptive_wing_equals_its_literal_form(predicted, target):
    value = losses.adaptive_wing(*torch.tensor([predicted, target], dtype=torch.double))
    assert value.item() == pytest.approx(literal.adaptive_wing(predicted, target), abs=1e-5)


@given(st.floats(0, 1), st.sampled_from([-1, 1]))
def test_adaptive_wing_is_continuous_in_value_and_slope(target, side):
    steps = torch.tensor([-1e-7, 1e-7], dtype=torch.double)
    predicted = (target + side * (losses.THETA + steps)).requires_grad_()
    values = losses.adaptive_wing(predicted, torch.tensor(target, dtype=torch.double))
    values.sum().backward()
    assert values[0].item() == pytest.approx(values[1].item(), abs=1e-5)
    assert predicted.grad[0].item() == pytest.approx(predicted.grad[1].item(), abs=1e-4)
    assert side * predicted.grad[0] > 9


def test_gaussian_heatmaps():
    points = torch.tensor([[[0.0, 0, 0], [3, 4, 0]]])
    heat = gaussian_heatmaps(points, torch.tensor([[[0.0, 0, 0], [torch.nan] * 3]]), sigma=5)
    torch.testing.assert_close(heat[0], torch.tensor([[1, 0], [np.exp(-0.5), 0]]).float())


def test_regressor_losses_skip_missing_landmarks():
    predicted = torch.tensor([[[0.0, 0, 2], [9, 9, 9]]])
    truth = torch.tensor([[[0.0, 3, 2], [torch.nan] * 3]])
    floor = torch.tensor([[[1.0, 1, 0, 0, 0, 1]]])
    assert losses.coordinate_loss(predicted, truth) == 3
    assert losses.surface_loss(predicted, floor, torch.tensor([[True, False]])) == 2
    assert losses.weight_loss([torch.tensor([1.0, 2]), torch.tensor([[3.0]])]) == 14


def dome(seed):
    """Points and landmarks on a curved sheet, with true heatmaps."""
    flat = np.random.default_rng(seed).uniform(-1, 1, (4020, 2))
    flat[:20] *= 0.7
    solid = np.column_stack([flat, -0.3 * (flat**2).sum(1)])
    landmarks, points = solid[:20], solid[20:][farthest_points(solid[20:], 500)]
    points, landmarks = torch.tensor(points[None]), torch.tensor(landmarks[None])
    return points, gaussian_heatmaps(points, landmarks, 0.2), landmarks


@pytest.mark.parametrize("weighted", [False, True])
@given(seed=st.integers(0, 1000))
def test_unfolding_equals_its_literal_form(weighted, seed):
    points, heat, _ = dome(seed)
    slow = [
        literal.unfold(points[0].numpy(), each, decoder.PATCH, decoder.BETA, weighted)
        for each in heat[0].T.numpy()
    ]
    np.testing.assert_allclose(decoder.unfold(points, heat, weighted=weighted)[0], slow, atol=1e-6)


@pytest.mark.parametrize("decode", [decoder.soft_argmax, decoder.unfold])
def test_decoders_place_between_the_points(decode):
    points, heat, landmarks = dome(0)
    error, coarse = (
        (each(points, heat) - landmarks).norm(dim=2).mean() for each in (decode, decoder.argmax)
    )
    assert error < 0.6 * coarse


def test_a_dilated_graph_joins_each_point_to_the_nearest_of_every_fourth():
    line = torch.arange(40.0)[None, :, None] * torch.tensor([1.0, 0, 0])
    assert nearest_neighbours(line, 3, stride=4)[0, 17].tolist() == [16, 20, 12]


def test_a_dilated_network_reads_a_cloud_too_small_for_its_strides():
    config = HeatmapConfig(neighbours=6, dilation=4, dropout=0)
    assert randomised(HeatmapNetwork(5, config))(cloud(20)).isfinite().all()


def configured(layer, points, heat, means):
    regions = Regions(means[0].float(), torch.ones(means.shape[1]))
    return layer(heat.float().logit(1e-9), points.float(), regions)


def test_an_untrained_configuration_leaves_peaks_in_place_and_absent_landmarks_cold():
    points, heat, landmarks = dome(0)
    heat[..., 0] = 0
    blended = configured(Configuration(20, 8, 0.2), points, heat, landmarks + 0.1)
    found = decoder.soft_argmax(points.float(), blended)
    assert (found - decoder.soft_argmax(points, heat))[:, 1:].norm(dim=2).max() < 0.02
    assert blended[..., 0].max() < 1e-3


def test_a_configuration_learns_a_vague_landmarks_place_from_the_others():
    torch.manual_seed(0)
    points, _, means = dome(0)
    layer = Configuration(20, 8, 0.2)
    optimiser, errors = torch.optim.Adam(layer.parameters(), 0.03), []
    for _ in range(120):
        landmarks = means + 0.15 * torch.randn(3) * torch.tensor([1, 1, 0])
        truth = gaussian_heatmaps(points, landmarks, 0.2).float()
        local = truth.clone()
        local[..., :1] = 0.8 * gaussian_heatmaps(points, means[:, :1], 0.4)
        heat = configured(layer, points, local, means)
        optimiser.zero_grad()
        (heat - truth).square().sum().backward()
        optimiser.step()
        errors.append((decoder.soft_argmax(points.float(), heat) - landmarks)[0, 0].norm().item())
    assert np.mean(errors[-20:]) < 0.06  # its own heat is 0.19 off


def test_farthest_point_sampling_equals_its_literal_form():
    points = np.random.default_rng(0).random((2000, 3), np.float32)
    fast = farthest_points(points, 100)
    assert set(fast) == set(literal.farthest_points(points, 100, first=fast[0]))
