"""One line of a self-check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["pass", "warn", "fail"]
    detail: str
    fix: str | None = None


def judged(
    check: str, good: bool, detail: str, fix: str, otherwise: Literal["warn", "fail"] = "fail"
) -> Finding:
    return Finding(check, "pass", detail) if good else Finding(check, otherwise, detail, fix)


def failed(check: str, problem: str, fix: str = "correct it and check again") -> Finding:
    """From a message in the usual form, "cause; fix". `fix` serves for one that names none."""
    cause, _, its_fix = problem.partition("; ")
    return Finding(check, "fail", cause, its_fix or fix)
