"""ES-DFNN's comparison with VGG16, ResNet50 and InceptionV3 on CEW, and the best of them as a teacher.

It needs `timm` and a torchvision that matches PyTorch, and loads ImageNet weights from Hugging Face.
"""

import argparse
import copy
import os
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import timm
import torch
from rich.console import Console
from rich.table import Table
from torch import Tensor, nn
from torch.nn import functional

from towerwatch.vision.classifier import CLOSED, EyeClassifier, normalise
from towerwatch_training.eyes import fit
from towerwatch_training.eyes.batches import Batches
from towerwatch_training.eyes.checkpoint import load_checkpoint
from towerwatch_training.eyes.dataset import MRL_TEST_PEOPLE, EyeSet, choose_people, load_eyes
from towerwatch_training.eyes.network import OUTPUTS
from towerwatch_training.eyes.scores import score
from towerwatch_training.eyes.settings import SHIPPED

# Each net's input side: a small multiple of the crop at which its last layers still have pixels.
PEERS = {"vgg16.tv_in1k": 48, "resnet50.a1_in1k": 64, "inception_v3.tv_in1k": 96}
LEARNING_RATES = {"vgg16.tv_in1k": 1e-4, "resnet50.a1_in1k": 1e-3, "inception_v3.tv_in1k": 5e-4}
PEER_STEPS, DFNN_STEPS = 250, 3000
TEACHER_STEPS, PUPIL_STEPS = 900, 2000


class Peer(nn.Module):
    """An ImageNet net that takes and gives what the DFNN does."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.side_px = PEERS[name]
        self.net = timm.create_model(name, pretrained=True, in_chans=1, num_classes=0)
        # VGG's dense layers are 120 million weights for a 7×7 map, which a crop does not fill.
        self.net.pre_logits = nn.Identity()
        self.head = nn.Linear(self.net.num_features, OUTPUTS)
        self.to(memory_format=torch.channels_last)

    def forward(self, crops: Tensor) -> Tensor:
        pictures = functional.interpolate(crops.permute(0, 3, 1, 2), self.side_px, mode="bilinear")
        return self.head(self.net.forward_features(pictures).mean((2, 3)))


def fine_tuned(name: str, eyes: EyeSet, steps: int) -> Peer:
    """All layers, on the batches and the loss that the DFNN gets."""
    torch.manual_seed(0)
    peer, batches = Peer(name).train(), Batches(eyes)
    optimiser = torch.optim.AdamW(peer.parameters(), LEARNING_RATES[name], fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, LEARNING_RATES[name], steps, pct_start=0.1)
    for _ in range(steps):
        fit.batch_loss([peer], next(batches), teacher=None).backward()
        optimiser.step()
        optimiser.zero_grad()
        schedule.step()
    return peer.eval()


@torch.no_grad()
def scores(network: nn.Module, eyes: EyeSet) -> list[str]:
    """Balanced accuracy and AUC."""
    parts = torch.from_numpy(normalise(eyes.crops)).split(256)
    closed = torch.cat([network(part)[:, CLOSED] for part in parts]).sigmoid().numpy()
    return score(eyes.closed, closed).cells()[-2:]


@torch.no_grad()
def cpu_ms(classify: Callable[[], object], repeats: int = 200) -> str:
    classify()
    start_s = time.process_time()
    for _ in range(repeats):
        classify()
    return f"{1000 * (time.process_time() - start_s) / repeats:.3f}"


def compare(data: Path) -> Table:
    cew = load_eyes(data / "eyes" / "cew.zip")
    held_out = choose_people(cew, "30%")
    training, test = cew.of(cew.everyone - held_out), cew.of(held_out)
    crop = torch.from_numpy(normalise(test.crops[:1]))

    def dfnn() -> nn.Module:
        torch.manual_seed(0)
        network = load_checkpoint(SHIPPED).network
        fit.pretrain(network, training, DFNN_STEPS)
        return network

    table = Table("Network", "Balanced accuracy", "AUC", "Weights, MB", "CPU ms a crop", "Training, CPU min")
    for name in (*PEERS, "DFNN"):
        start_s = time.process_time()
        network = fine_tuned(name, training, PEER_STEPS) if name in PEERS else dfnn()
        minutes = (time.process_time() - start_s) / 60
        size_mb = sum(weights.nbytes for weights in network.parameters()) / 1e6
        speed = cpu_ms(lambda network=network: network(crop))
        table.add_row(name, *scores(network, test), f"{size_mb:.1f}", speed, f"{minutes:.0f}")
    shipped = EyeClassifier()
    closed = np.asarray(shipped.classify(test.crops)[0])
    table.add_row(
        "shipped int8, never saw CEW",
        *score(test.closed, closed).cells()[-2:],
        f"{shipped.path.stat().st_size / 1e6:.2f}",
        cpu_ms(lambda: shipped.classify(test.crops[:1])),
    )
    return table


def teach(data: Path, name: str) -> Table:
    """Teacher and pupil see MRL's training people only. The control trains on for as long, untaught."""
    mrl, cew = (load_eyes(data / "eyes" / file) for file in ("mrl.zip", "cew.zip"))
    training, test = mrl.of(mrl.everyone - MRL_TEST_PEOPLE), mrl.of(MRL_TEST_PEOPLE)
    shipped, teacher = load_checkpoint(SHIPPED).network, fine_tuned(name, training, TEACHER_STEPS)
    networks: dict[str, nn.Module] = {"shipped": shipped, name: teacher}
    for label, taught_by in (("pupil", teacher), ("control", None)):
        torch.manual_seed(0)
        networks[label] = pupil = copy.deepcopy(shipped)
        fit.pretrain(pupil, training, PUPIL_STEPS, taught_by)
    table = Table("Network", "MRL test people", "AUC", "CEW", "AUC")
    for label, network in networks.items():
        table.add_row(label, *scores(network, test), *scores(network, cew))
    table.caption = f"{time.process_time() / 60:.0f} minutes of CPU"
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--teacher", choices=PEERS, help="distil the DFNN from this net instead")
    teacher_name = parser.parse_args().teacher
    torch.set_num_threads(1)
    folder = Path(os.environ["TOWERWATCH_DATA"])
    Console(markup=False, width=120).print(teach(folder, teacher_name) if teacher_name else compare(folder))
