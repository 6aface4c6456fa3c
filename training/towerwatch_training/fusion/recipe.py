"""What can be chosen about a training run. Free of heavy imports, since `--help` shows it."""

from dataclasses import dataclass
from enum import StrEnum


class Architecture(StrEnum):
    """The floor, then the eight models of the GEEF-Net paper's Table 1."""

    logistic = "logistic"
    eeg_only = "eeg_only"
    eye_only = "eye_only"
    early_fusion = "early_fusion"
    late_concat = "late_concat"
    geef_net = "geef_net"
    gated_interaction = "gated_interaction"
    residual_gated = "residual_gated"
    full_residual_gated = "full_residual_gated"


class Protocol(StrEnum):
    within_person = "within_person"
    new_person = "new_person"
    paired_people = "paired_people"
    calibration = "calibration"


@dataclass(frozen=True)
class Recipe:
    architecture: Architecture = Architecture.geef_net
    baseline_s: float = 60.0
    smoothing_s: float = 10.0
    epochs: int = 180
    seed: int = 0
