"""Sharing the time between the stages. They advance together, so a model is whole at any time."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from facemark.placing.devices import CPU
from facemark.placing.model import Networks
from facemark.training import global_stages, local_stages
from facemark.training.global_stages import Batch
from facemark.training.optimiser import Optimiser
from facemark.training.view_pool import ViewPool


@dataclass(frozen=True)
class StagePlan:
    batches: Callable[[Networks, ViewPool, np.random.Generator], Iterator[Batch]]
    loss: Callable[[Networks, Batch], Tensor]
    share: float  # of the time
    rate: float  # the highest learning rate


PLANS = {
    "refiner": StagePlan(
        local_stages.refiner_batches, local_stages.refiner_loss, share=0.5, rate=3e-3
    ),
    "voter": StagePlan(local_stages.voter_batches, local_stages.voter_loss, share=0.17, rate=4e-3),
    "heatmap": StagePlan(
        global_stages.heatmap_batches, global_stages.heatmap_loss, share=0.2, rate=1.2e-2
    ),
    "regressor": StagePlan(
        global_stages.regressor_batches, global_stages.regressor_loss, share=0.06, rate=4e-3
    ),
}
_RENEWAL_SHARE = 0.07
_WARM_UP_STEPS = 30
_PREFETCHED = 16  # about as many batches as are drawn at once


def falling_pace(progress: float) -> float:
    """The share of the highest learning rate, as `progress` goes from 0 to 1."""
    return min(1, max(0.005, 1.2 * (1 - progress)))


def prefetched(batches: Iterator[Batch]) -> Iterator[Batch]:
    """The same endless batches, of which a thread keeps the next few ready."""
    with ThreadPoolExecutor(1) as thread:
        coming = deque(thread.submit(batches.__next__) for _ in range(_PREFETCHED))
        while True:
            coming.append(thread.submit(batches.__next__))
            yield coming.popleft().result()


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
        self._networks = networks
        batches = self.plan.batches(networks, pool, np.random.default_rng(seed))
        # A processor's cores are all busy with the networks, but a GPU would wait for its batches.
        self._batches = batches if pool.device == CPU else prefetched(batches)
        self._optimiser = Optimiser(self._network, plasticity)
        self.steps = 0
        self.loss = float("nan")  # the mean of the latest turn

    def run(self, seconds: float, pace: Callable[[], float]) -> None:
        """Take steps for so long, at `pace()` times the highest learning rate."""
        self._network.train()
        end, values = time.monotonic() + seconds, list[float]()
        while not values or time.monotonic() < end:
            self.steps += 1
            loss = self.plan.loss(self._networks, next(self._batches))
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
