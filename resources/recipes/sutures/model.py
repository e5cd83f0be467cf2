"""Train the suture network on drawings, and write its weights."""

import argparse
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch.nn.functional import binary_cross_entropy_with_logits

from facemark.placing.sutures.network import SutureNetwork
from facemark_resources import SUTURE_WEIGHTS
from recipes.sutures.drawing import DrawnBone

BATCH = 16
JUNCTION_WEIGHT = 6.0  # junctions cover far fewer pixels than courses
USES = 6  # of each drawing, turned and mirrored; drawing one costs as much as learning from it


def train(steps: int) -> SutureNetwork:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    drawings = (DrawnBone(rng).example() for _ in range(steps * BATCH // USES))
    examples = [[torch.from_numpy(each).half() for each in pair] for pair in drawings]
    network = SutureNetwork().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    torch.nn.init.constant_(network.head.bias, -4.0)  # nearly every pixel is plain bone
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 6e-3, steps, pct_start=0.08)
    weights, losses = torch.tensor([1, JUNCTION_WEIGHT])[:, None, None], []
    for step in range(1, steps + 1):
        chosen = [examples[row] for row in rng.integers(len(examples), size=BATCH)]
        inputs, targets = (
            (batch.mT if step % 2 else batch).rot90(step // 2 % 4, (2, 3)).float()
            for batch in map(torch.stack, zip(*chosen, strict=True))
        )
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(inputs.contiguous(memory_format=torch.channels_last))
        loss = binary_cross_entropy_with_logits(logits.float(), targets, weights)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
        losses.append(loss.item())
        if step % 500 == 0:
            print(f"step {step}: loss {np.mean(losses[-500:]):.4f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--out", type=Path, default=SUTURE_WEIGHTS)
    arguments = parser.parse_args()
    tensors = train(arguments.steps).state_dict()
    save_file({name: each.half().contiguous() for name, each in tensors.items()}, arguments.out)


if __name__ == "__main__":
    main()
