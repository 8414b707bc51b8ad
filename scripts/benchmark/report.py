"""A measurement beside its target."""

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
