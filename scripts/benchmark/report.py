"""A measurement beside its target."""

from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    work: str
    measured: str
    value: float
    # None for a part of a breakdown, which has no target.
    most: float | None
    unit: str = ""

    @property
    def met(self) -> bool:
        return self.most is None or self.value <= self.most

    def row(self) -> str:
        target = ["", ""] if self.most is None else [f"{self.most:g}{self.unit}", "met" if self.met else "MISSED"]
        cells = [self.work, self.measured, f"{self.value:.{3 if self.value < 999 else 5}g}{self.unit}", *target]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Measured | ash | At most | |\n|---|---|---|---|---|"


def milliseconds(medians: dict[str, float]) -> str:
    return ", ".join(f"{name} {median:.{int(median < 100)}f} ms" for name, median in medians.items())


def added_by_each(work: str, steps: list[str], medians: dict[str, float], yardstick: str) -> Iterator[Finding]:
    """For steps of which each does the work of the one before, and one thing more."""
    before = 0.0
    for step in steps:
        measured = f"{medians[step]:.2f} ms so far, {medians[step] / medians[yardstick]:.3f} of {yardstick}"
        yield Finding(f"{work}: {step}", measured, medians[step] - before, None, " ms more")
        before = medians[step]
