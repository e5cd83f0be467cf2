"""The networks on a GPU. The GPU's machine needs only torch, NumPy, SciPy and safetensors.

python -m tests.benchmarks.speed.gpu pack FILE MICE    # where Facemark is installed
python -m tests.benchmarks.speed.gpu run FILE [DEVICE]  # with core/ and resources/ on PYTHONPATH

`pack` stores the example skull, the processor's result on it, and MICE/train and MICE/test.
"""

import pickle
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from facemark.networks import decoder
from facemark.networks.regressor import Regressor, RegressorConfig
from facemark.placing.card import Card
from facemark.placing.model_file import load_model
from facemark.placing.options import Device, Method
from facemark.placing.pipeline import place
from facemark.training.dataset import Dataset, example_of
from facemark.training.evaluation import try_example
from facemark.training.scoring import score
from facemark.training.trainer import Settings, train

VOTERS, LOOKS = 500, 10  # about what placing asks of the two patch networks


def pack(file, mice):
    import facemark
    from facemark.app.training.from_folder import read_folder

    skull = facemark.read_scan(facemark.EXAMPLE)
    on_cpu = place(skull, load_model("skull", Device.CPU)).landmarks
    splits = (read_folder(Path(mice, name), None) for name in ("train", "test"))
    Path(file).write_bytes(pickle.dumps((skull, on_cpu, *([e.read() for e in s] for s in splits))))


def run(file, device=Device.CUDA, minutes="1"):
    skull, on_cpu, training, testing = pickle.loads(Path(file).read_bytes())
    model = load_model("skull", device)
    gaps = np.linalg.norm(place(skull, model).landmarks.positions - on_cpu.positions, axis=1)
    print(f"From the processor's points: mean {gaps.mean():.3f} mm, most {gaps.max():.3f} mm")
    print(f"Surface to landmarks: {_milliseconds(lambda: place(skull, model)):.0f} ms")
    _time_networks(model.networks, len(gaps))

    with tempfile.TemporaryDirectory() as folder:
        settings = Settings(float(minutes), Card("mice"), device=Device(device))
        mice = train(Dataset(_examples(training)), Path(folder, "mice"), settings)
    rng = np.random.default_rng(0)
    result = score([try_example(each, mice, Method.FULL, rng) for each in _examples(testing)], 1)
    print(f"Mice after {minutes} min of training: {result.mean_mm:.3f} mm")


@torch.inference_mode()
def _time_networks(networks, landmarks):
    def noise(*shape):
        return torch.randn(*shape, 6, device=networks.device)

    config = networks.architecture
    published = Regressor(landmarks, RegressorConfig()).to(networks.device).eval()
    whole, sparse = noise(1, published.config.points), noise(1, config.regressor.points)
    cloud, wide = noise(1, config.heatmap.points), noise(VOTERS, 4, config.voter.ring_points)
    fine = noise(LOOKS * landmarks, 4, config.refiner.ring_points)
    wanted = torch.arange(landmarks, device=networks.device).repeat(LOOKS)

    def everything():
        networks.voter(wide), networks.regressor(sparse), networks.refiner(fine, wanted)
        return decoder.unfold(cloud[..., :3], networks.heatmap(cloud)).cpu()

    print(f"Regressor, published size: {_milliseconds(lambda: published(whole).cpu()):.2f} ms")
    print(f"All networks and the decoder: {_milliseconds(everything):.2f} ms")


def _milliseconds(work):
    """`work` must fetch its result, or the GPU may not have finished."""
    times = []
    for _ in range(12):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[3:])


def _examples(pairs):
    return tuple(example_of(scan, labels) for scan, labels in pairs)


if __name__ == "__main__":
    {"pack": pack, "run": run}[sys.argv[1]](*sys.argv[2:])
