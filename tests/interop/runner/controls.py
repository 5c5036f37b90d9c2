"""Negative controls: runs that a grader has to fail, and for the right reason."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .checks import Check, Grader, Problem, Problems
from .transcript import Run


@dataclass(frozen=True)
class Control:
    """A grader of a grader.

    Each of `reasons` must be found, its detail as a part of the found one. Other problems may
    come only from the checks in `consequences`.
    """

    grader: Grader
    reasons: Sequence[Problem]
    consequences: Collection[Check] = ()

    def __call__(self, run: Run) -> Problems:
        caught = self.caught(run)
        for reason in self.reasons:
            if not any(_matches(problem, reason) for problem in caught):
                yield Problem(reason.role, Check.CONTROL, f"the grader missed '{reason}'")
        for problem in self.grader(run):
            if problem not in caught and problem.check not in self.consequences:
                yield Problem(problem.role, Check.CONTROL, f"failed for another reason: {problem}")

    def caught(self, run: Run) -> list[Problem]:
        found = self.grader(run)
        return [each for each in found if any(_matches(each, reason) for reason in self.reasons)]


def _matches(problem: Problem, reason: Problem) -> bool:
    same_check = (problem.role, problem.check) == (reason.role, reason.check)
    return same_check and reason.detail in problem.detail
