"""The two stages of ES-DFNN: pre-train the branches apart, then fuse them and fine-tune the heads."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from towerwatch.progress import progress_bar
from towerwatch.vision.classifier import CLOSED, NOT_AN_EYE
from towerwatch_training.eyes.batches import EYES, Batch, Batches
from towerwatch_training.eyes.dataset import EyeSet
from towerwatch_training.eyes.network import OUTPUTS, Dfnn

PRETRAIN_RATE = 4e-3
FINE_TUNE_RATE = 1e-3
WEIGHT_DECAY = 0.3
WARM_UP_SHARE = 0.03
# Some of MRL's labels are wrong, and bounded log-odds quantize well.
LABEL_SMOOTHING = 0.01
NOT_AN_EYE_WEIGHT = 0.5
TEACHER_WEIGHT = 0.7


def pretrain(network: Dfnn, eyes: EyeSet, steps: int, teacher: nn.Module | None = None) -> None:
    """Each branch learns from its own loss; they share nothing but the batches."""
    network.train()
    _fit([network.dcnn, network.dnn], eyes, steps, PRETRAIN_RATE, teacher)
    network.eval()


def fine_tune(network: Dfnn, eyes: EyeSet, steps: int) -> None:
    """The fused output learns, with both branches' feature layers and their batch statistics frozen."""
    network.train()
    for features in (network.dcnn.features, network.dnn.features):
        features.eval().requires_grad_(False)
    _fit([network], eyes, steps, FINE_TUNE_RATE, teacher=None)
    network.eval()


def _fit(
    models: Sequence[nn.Module], eyes: EyeSet, steps: int, rate: float, teacher: nn.Module | None
) -> None:
    optimisers = _optimisers(
        [value for model in models for value in model.parameters() if value.requires_grad], rate
    )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimiser, _rise_and_fall(steps)) for optimiser in optimisers
    ]
    batches = Batches(eyes)
    with progress_bar("Training", steps) as done:
        for step in range(steps):
            batch_loss(models, next(batches), teacher).backward()
            for optimiser, schedule in zip(optimisers, schedules, strict=True):
                optimiser.step()
                optimiser.zero_grad()
                schedule.step()
            done(step + 1)


def batch_loss(models: Sequence[nn.Module], batch: Batch, teacher: nn.Module | None) -> Tensor:
    # Twice as fast where the processor has bfloat16, and far slower where it is emulated.
    short_floats = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    with torch.autocast("cpu", torch.bfloat16, enabled=short_floats):
        targets = _targets(batch, teacher)
        return torch.stack([_loss(model(batch.inputs).float(), targets) for model in models]).sum()


def _optimisers(values: list[nn.Parameter], rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden layers' matrices, AdamW for the rest."""
    hidden = [value for value in values if value.ndim == 2 and len(value) != OUTPUTS]
    rest = [value for value in values if value.ndim != 2 or len(value) == OUTPUTS]
    return [
        torch.optim.Muon(hidden, rate, WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, weight_decay=0, fused=True),
    ]


def _rise_and_fall(steps: int) -> Callable[[int], float]:
    return lambda step: min((step + 1) / (WARM_UP_SHARE * steps), 1 - step / steps)


@torch.no_grad()
def _targets(batch: Batch, teacher: nn.Module | None) -> Tensor:
    targets = torch.zeros(len(batch.inputs), OUTPUTS)
    targets[:EYES, CLOSED] = batch.closed
    targets[EYES:, NOT_AN_EYE] = 1
    targets = targets * (1 - 2 * LABEL_SMOOTHING) + LABEL_SMOOTHING
    if teacher is None:
        return targets
    return targets.lerp(teacher(batch.inputs).float().sigmoid(), TEACHER_WEIGHT)


def _loss(log_odds: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(log_odds, targets, reduction="none")
    return losses[:EYES, CLOSED].mean() + NOT_AN_EYE_WEIGHT * losses[:, NOT_AN_EYE].mean()
