"""A reason why lids that look shut may belong to someone who is awake."""

from typing import NamedTuple


class Doubt(NamedTuple):
    reason: str
    patience_s: float
    """Lids that neither open nor blink for this long count as shut after all."""
    outweighed_by: float = 0.0
    """So do lids whose log-odds lie this far beyond the line for shut."""
    open_margin: float = 0.0
    """Where the crop may be off the eye, lids must lie this far under the line for open to count as open."""

    def stands(self, excess_log_odds: float, waited_s: float) -> bool:
        return excess_log_odds < self.outweighed_by and waited_s < self.patience_s
