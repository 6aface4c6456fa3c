"""What a GEEF-Net file says about itself."""

from pydantic import Field

from towerwatch.strict import Identifier, StrictModel

FORMAT_VERSION = 1
VERSION_KEY = "towerwatch_fusion_version"
CARD_KEY = "towerwatch_card"


class HeldOut(StrictModel):
    """The score on data that neither training nor the threshold has seen."""

    protocol: str
    windows: int
    auc: float
    auc_low: float
    """The lower end of the AUC's 95% interval."""
    balanced_accuracy: float


class Card(StrictModel):
    architecture: str
    feature_names: tuple[str, ...]
    baseline_s: float = Field(ge=0, le=3600)
    """The length of the baseline that features are compared with; 0 for none."""
    smoothing_s: float = Field(ge=0)
    """The time constant with which log-odds are averaged before they meet the threshold."""
    threshold: float = Field(ge=0, le=1)
    simulated: bool
    """Some of the training data came from the simulator."""
    controller: Identifier | None = None
    """Whom the model is calibrated for."""
    held_out: HeldOut | None
    """None when there was too little data to hold any out."""
    data: str
    command: str
    seed: int

    @property
    def beats_chance(self) -> bool:
        return self.held_out is not None and self.held_out.auc_low > 0.5
