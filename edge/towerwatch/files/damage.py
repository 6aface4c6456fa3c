"""The one rule for damage: what is intact is read, at its true time, and one line says what was not."""

import logging
from collections import Counter

from towerwatch.errors import printable

CUT_END = "its end is cut off"

_log = logging.getLogger(__name__)


class Damage:
    """Collects what one reading of a file had to leave out or put right."""

    def __init__(self) -> None:
        self._amounts: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def note(self, what: str, amount: int = 0, place: str = "") -> None:
        """Amounts of the same `what` add up. Of its places the first is kept."""
        self._amounts[what] += amount
        self._first_places.setdefault(what, place)

    def clock_jump(self, time_s: float) -> None:
        self.note("jumps of its clock were taken out", 1, f"at {time_s:.1f} s")

    def __str__(self) -> str:
        return "; ".join(
            what
            + (f": {amount:,}" if amount else "")
            + (f" ({'first ' * (amount > 1)}{place})" if (place := self._first_places[what]) else "")
            for what, amount in self._amounts.items()
        )

    def report(self, source: str) -> None:
        if self._amounts:
            _log.warning("%s", printable(f"{source} was read, but {self}"))
