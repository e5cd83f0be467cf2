"""Sharing the time between the stages. They advance together, so a model is whole at any time."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from facemark.placing.model import Networks
from facemark.training.global_stages import heatmap_losses, regressor_losses
from facemark.training.local_stages import refiner_losses, voter_losses
from facemark.training.optimiser import Optimiser
from facemark.training.view_pool import ViewPool

Losses = Callable[[Networks, ViewPool, np.random.Generator], Iterator[Tensor]]


@dataclass(frozen=True)
class StagePlan:
    losses: Losses
    share: float  # of the time
    rate: float  # the highest learning rate


PLANS = {
    "refiner": StagePlan(refiner_losses, share=0.5, rate=3e-3),
    "voter": StagePlan(voter_losses, share=0.17, rate=4e-3),
    "heatmap": StagePlan(heatmap_losses, share=0.2, rate=6e-3),
    "regressor": StagePlan(regressor_losses, share=0.06, rate=2e-3),
}
_RENEWAL_SHARE = 0.07
_WARM_UP_STEPS = 30


def falling_pace(progress: float) -> float:
    """The share of the highest learning rate, as `progress` goes from 0 to 1."""
    return min(1, max(0.005, 1.2 * (1 - progress)))


class Stage:
    """One network in training."""

    def __init__(
        self,
        name: str,
        networks: Networks,
        pool: ViewPool,
        seed: list[int],
        plasticity: float = 1,
    ) -> None:
        self.plan = PLANS[name]
        self._network = networks.get_submodule(name)
        self._losses = self.plan.losses(networks, pool, np.random.default_rng(seed))
        self._optimiser = Optimiser(self._network, plasticity)
        self.steps = 0
        self.loss = float("nan")  # the mean of the latest turn

    def run(self, seconds: float, pace: Callable[[], float]) -> None:
        """Take steps for so long, at `pace()` times the highest learning rate."""
        self._network.train()
        end, values = time.monotonic() + seconds, list[float]()
        while not values or time.monotonic() < end:
            self.steps += 1
            loss = next(self._losses)
            self._optimiser.step(
                loss, self.plan.rate * pace() * min(1, self.steps / _WARM_UP_STEPS)
            )
            values.append(loss.item())
        self._network.eval()
        self.loss = float(np.mean(values))


class Loop:
    def __init__(
        self, networks: Networks, pool: ViewPool, seed: list[int], plasticity: float = 1
    ) -> None:
        self.stages = {
            name: Stage(name, networks, pool, [*seed, index], plasticity)
            for index, name in enumerate(PLANS)
        }
        self._pool, self._rng = pool, np.random.default_rng(seed)
        self._renewal_credit = 0.0

    def run_round(self, seconds: float, pace: Callable[[], float]) -> None:
        """These networks are too small to share an operation well, so two run side by side."""
        threads = torch.get_num_threads()
        refiner, *others = self.stages.values()
        lanes = min(2, threads)

        def first_lane() -> None:
            refiner.run(lanes * seconds * refiner.plan.share, pace)

        def second_lane() -> None:
            self._renewal_credit += lanes * seconds * _RENEWAL_SHARE
            while self._renewal_credit > 0:
                start = time.monotonic()
                self._pool.renew_one(self._rng)
                self._renewal_credit -= time.monotonic() - start
            for stage in others:
                stage.run(lanes * seconds * stage.plan.share, pace)

        with ThreadPoolExecutor(
            lanes, initializer=_set_up_lane, initargs=(threads // lanes,)
        ) as pool:
            for lane in [pool.submit(second_lane), pool.submit(first_lane)]:
                lane.result()
        torch.set_num_threads(threads)


def _set_up_lane(threads: int) -> None:
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # the tails of heatmaps and softmaxes would slow the processor
