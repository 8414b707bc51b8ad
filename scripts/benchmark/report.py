"""A measurement beside its target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    work: str
    measured: str
    value: float
    most: float
    unit: str = ""

    @property
    def met(self) -> bool:
        return self.value <= self.most

    def row(self) -> str:
        verdict = "met" if self.met else "MISSED"
        cells = [self.work, self.measured, f"{self.value:.3g}{self.unit}", f"{self.most:g}{self.unit}", verdict]
        return f"| {' | '.join(cells)} |"


HEADER = "| Work | Measured | ash | At most | |\n|---|---|---|---|---|"


def milliseconds(medians: dict[str, float]) -> str:
    return ", ".join(f"{name} {median:.{int(median < 100)}f} ms" for name, median in medians.items())
