"""The result of an evaluation."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lexiloom.base.notebook import html_table


@dataclass(frozen=True)
class Score:
    """`score` is by `metric`, over the `used` of the set's `total` items; it is None if none could be used."""

    task: str
    metric: str
    score: float | None
    used: int
    total: int
    sections: Mapping[str, "Score"] = field(default_factory=dict)
    details: Mapping[str, float] = field(default_factory=dict)
    """Other measures, such as Pearson's r or recall."""
    notes: tuple[str, ...] = ()

    @property
    def coverage(self) -> float:
        """The share of the set that the model has the words for."""
        return self.used / max(self.total, 1)

    def _repr_html_(self) -> str:
        rows = [
            (
                name,
                part.metric,
                "none" if part.score is None else f"{part.score:.3f}",
                f"{part.used:,} of {part.total:,}",
            )
            for name, part in [("all", self), *self.sections.items()]
        ]
        rows[1:1] = [("", name, f"{value:.3f}", "") for name, value in self.details.items()]
        notes = html_table("Notes", enumerate(self.notes, 1)) if self.notes else ""
        return html_table(f"Score: {self.task}", rows, ["section", "metric", "score", "used"]) + notes


def f1_score(task: str, right: int, found: int, expected: int, used: int, total: int) -> Score:
    details = {"precision": right / max(found, 1), "recall": right / max(expected, 1)}
    return Score(task, "F1", 2 * right / max(found + expected, 1), used, total, details=details)
