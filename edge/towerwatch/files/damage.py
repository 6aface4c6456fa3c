"""The one rule for damage: what is intact is read, at its true time, and one line says what was not."""

import logging

from towerwatch.errors import printable

CUT_END = "its end is cut off"
CLOCK_JUMPS = "jumps of its clock taken out"
BAD_LINES = "damaged lines"

_log = logging.getLogger(__name__)


class Damage:
    """Collects what one reading of a file had to leave out or put right."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[float, str]] = {}

    def note(self, what: str, amount: float = 0, place: str = "") -> None:
        """Amounts of the same `what` add up. Of its places the first is kept."""
        before, place = self._found.get(what, (0, place))
        self._found[what] = (before + amount, place)

    def __str__(self) -> str:
        return "; ".join(
            what + f": {round(amount, 3):.10g}" * bool(amount) + f" ({place})" * bool(place)
            for what, (amount, place) in self._found.items()
        )

    def report(self, source: str) -> None:
        if self._found:
            _log.warning("%s", printable(f"{source}: {self}. The rest was read."))
