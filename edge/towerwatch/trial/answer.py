"""Should the alarms be switched on? Three tests, each of which may also be still open."""

from dataclasses import dataclass

from towerwatch.trial.tally import Rate, Tally
from towerwatch.trial.validation import Validation

FALSE_ALARMS_PER_HOUR = 0.15
"""ISA-18.2's one alarm in ten minutes, shared among 40 consoles."""
SENSITIVITY, _SENSITIVITY_BOUND, _REGULATION_PEOPLE = 0.4, 0.2, 10
_FEWEST_SPELLS = 10
_BLIND_SHARE = 0.1

_ANSWERS = {
    True: "Yes: the alarms met all three tests.",
    False: "No: the alarms failed a test.",
    None: "Not yet: the trial has too little evidence.",
}


@dataclass(frozen=True)
class Test:
    question: str
    passed: bool | None
    finding: str
    bar: str


@dataclass(frozen=True)
class Answer:
    switch_on: bool | None
    text: str
    tests: list[Test]


def answer(total: Tally, alarms: Validation, confirmed: int, rejected: int, simulated: bool) -> Answer:
    """`confirmed` and `rejected` count the alarms that someone judged true and false."""
    tests = [_false_alarms(total, alarms, confirmed, rejected), _sensitivity(alarms), _blindness(total)]
    results = {test.passed for test in tests}
    switch_on = False if False in results else None if None in results else True
    return Answer(switch_on, "In this simulation only. " * simulated + _ANSWERS[switch_on], tests)


def _false_alarms(total: Tally, alarms: Validation, confirmed: int, rejected: int) -> Test:
    rested = alarms.false_per_rested_hour
    judged_false = Rate.of(rejected, total.monitored_hours)
    not_confirmed = Rate.of(total.fatigue_alarms - confirmed, total.monitored_hours)
    if rested.hours:
        worst, finding = rested, f"{rested.count} in {rested.hours:,.2f} hours rated as rested"
    else:
        worst = not_confirmed
        finding = f"No ratings. {worst.count} in {worst.hours:,.2f} monitored hours were not confirmed true"
    if worst.per_hour is not None:
        finding += f": {worst.per_hour:.2f} an hour ({worst.low:.2f} to {worst.high:.2f})"
    if rejected:
        finding += f". {rejected} of all {total.fatigue_alarms} were judged false"
    too_many = max(rested.low or 0, judged_false.low or 0) > FALSE_ALARMS_PER_HOUR
    few_enough = worst.high is not None and worst.high <= FALSE_ALARMS_PER_HOUR
    return Test(
        "Are false alarms rare enough?",
        False if too_many else few_enough or None,
        f"{finding}.",
        f"The whole 95% interval under {FALSE_ALARMS_PER_HOUR} an hour, "
        "which over 40 consoles is one alarm in ten minutes.",
    )


def _sensitivity(alarms: Validation) -> Test:
    mean, bound, people = alarms.sensitivity, alarms.sensitivity_lower_bound, len(alarms.by_controller)
    finding = "Nobody rated themselves drowsy enough for a warning to be owed."
    if mean is not None:
        finding = f"An alarm in {alarms.warned} of {alarms.spells} drowsy spells; {mean:.0%} per person"
        finding += "." if bound is None else f", with a lower bound of {bound:.0%}."
        if people < _REGULATION_PEOPLE:
            finding += f" People: {people}, where the regulation asks for {_REGULATION_PEOPLE}."
        if unwarned := [name for name, person in alarms.by_controller.items() if not person.warned]:
            finding += f" Never warned: {', '.join(unwarned)}."
    enough = (mean or 0) > SENSITIVITY or (bound or 0) > _SENSITIVITY_BOUND
    return Test(
        "Does it warn of drowsiness?",
        enough if alarms.spells >= _FEWEST_SPELLS and people > 1 else None,
        finding,
        f"Over {SENSITIVITY:.0%}, or a lower bound over {_SENSITIVITY_BOUND:.0%}, "
        f"as EU 2021/1341 asks of cars. It needs {_FEWEST_SPELLS} spells, of more than one person.",
    )


def _blindness(total: Tally) -> Test:
    occupied_hours = total.monitored_hours + total.blind_hours
    share = total.blind_hours / occupied_hours if occupied_hours else 1.0
    return Test(
        "Could it see the controller?",
        share <= _BLIND_SHARE if occupied_hours >= 1 else None,
        f"Blind for {share:.1%} of {occupied_hours:,.2f} hours in which the seat was not known to be empty.",
        f"At most {_BLIND_SHARE:.0%}, over an hour or more.",
    )
