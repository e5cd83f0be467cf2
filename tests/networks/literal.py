"""The papers' equations as they are printed, edge by edge, on the product's own weights."""

import numpy as np
import torch


def farthest_points(points, count, first):
    chosen, gaps = [first], np.full(len(points), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, np.linalg.norm(points - points[chosen[-1]], axis=1))
        chosen.append(gaps.argmax())
    return np.array(chosen)


def neighbours(points, count):
    distances = (points[:, :, None] - points[:, None]).norm(dim=3)
    return distances.topk(count, largest=False).indices


def edge_ends(features, graph):
    """f_i and f_j, each (B, N, K, C)."""
    f_j = torch.stack([cloud[indices] for cloud, indices in zip(features, graph, strict=True)])
    return features[:, :, None].expand_as(f_j), f_j


def edge_conv(layer, features, graph):
    """Jiao's Eq. 1 and 2."""
    f_i, f_j = edge_ends(features, graph)
    theta = torch.cat([layer.centre.weight, layer.edge.weight], 1)
    return layer.finish((torch.cat([f_i, f_j - f_i], 3) @ theta.T).amax(2))


def regressor(network, cloud):
    graph = neighbours(cloud[..., :3], network.config.neighbours)
    features = cloud[..., : network.channels]
    for layer in network.convolutions:
        features = edge_conv(layer, features, graph)
    pooled = torch.cat([features.amax(1), features.mean(1)], 1)
    return 0.1 * network.landmark_output(network.head(pooled)).view(len(cloud), -1, 3)


def paconv(layer, features, points, graph):
    """Wang's Eq. 1, with the kernel that ScoreNet assembles from the weight bank."""
    p_i, p_j = edge_ends(points, graph)
    geometry = torch.cat([p_i, p_j, p_j - p_i, (p_j - p_i).norm(dim=3, keepdim=True)], 3)
    scores = layer.score_net(geometry).softmax(3)
    f_i, f_j = edge_ends(features, graph)
    edges, width = torch.cat([f_j - f_i, f_j], 3), features.shape[2]
    halves = (bank.weight.split(width, 1) for bank in (layer.edge_bank, layer.neighbour_bank))
    bank = [torch.cat(matrix, 1) for matrix in zip(*halves, strict=True)]
    total = sum(scores[..., m, None] * (edges @ matrix.T) for m, matrix in enumerate(bank))
    return layer.finish(total.sum(2))


def heatmap_network(network, cloud):
    points = cloud[..., :3]
    graph = neighbours(points, network.config.neighbours)
    t_net = network.transformer
    summary = t_net.lift(edge_conv(t_net.edges, points, graph)).amax(1)
    points = points @ (torch.eye(3) + 0.1 * t_net.output(t_net.head(summary)).view(-1, 3, 3))
    inputs = torch.cat([points, cloud[..., 3:]], 2) if network.config.normals else points
    layers = [edge_conv(network.stem, inputs, graph)]
    for layer in network.convolutions:
        layers.append(paconv(layer, layers[-1], points, graph))
    stacked = torch.cat(layers, 2)
    summary = network.lift(stacked).amax(1, keepdim=True).expand(-1, stacked.shape[1], -1)
    weights = torch.cat([network.from_point.weight, network.from_summary.weight], 1)
    return network.landmark_output(network.head(torch.cat([stacked, summary], 2) @ weights.T))


def adaptive_wing(predicted, h, omega=14, theta=0.5, epsilon=1, alpha=2.1):
    """Wang's Eq. 3 to 5, with the bracket of Eq. 4 put right."""
    error, knee = abs(h - predicted), (theta / epsilon) ** (alpha - h)
    a = omega * (alpha - h) * (theta / epsilon) ** (alpha - h - 1) / (1 + knee) / epsilon
    if error < theta:
        return omega * np.log(1 + (error / epsilon) ** (alpha - h))
    return a * error - (theta * a - omega * np.log(1 + knee))


def unfold(points, heat, r, beta, weighted):
    """Wang's Algorithm 1 for one landmark: points (N, 3), heat (N,)."""
    hottest = np.argsort(-heat)[:r]
    q, h = points[hottest], heat[hottest]
    e = np.linalg.norm(q[:, None] - q, axis=2) * (np.sqrt(np.outer(h, h)) if weighted else 1)
    j = np.eye(r) - 1 / r
    values, vectors = np.linalg.eigh(-0.5 * j @ e**2 @ j)
    flat = vectors[:, -2:] * np.sqrt(values[-2:])
    u = np.exp(beta * h) @ flat / np.exp(beta * h).sum()
    few = np.argsort(np.linalg.norm(flat - u, axis=1))[:6]
    source, target = np.pad(flat[few] - u, ((0, 0), (0, 1))), q[few]
    a, b = source - source.mean(0), target - target.mean(0)
    left, singular, right = np.linalg.svd(b.T @ a)
    rotation = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
    return target.mean(0) - singular.sum() / (a**2).sum() * rotation @ source.mean(0)
