"""Scores that compare a model's numbers with people's ratings."""

from typing import Any

from lexiloom.evaluation.score import Score


def correlation(task: str, values: Any, ratings: Any, total: int) -> Score:
    """Spearman's correlation, with Pearson's among the details. There is none if either side never varies."""
    from scipy import stats

    if len(set(ratings)) < 2 or len(set(values)) < 2:
        return Score(task, "Spearman", None, len(values), total)
    spearman, pearson = (float(measure(ratings, values)[0]) for measure in (stats.spearmanr, stats.pearsonr))
    return Score(task, "Spearman", spearman, len(values), total, details={"pearson": pearson})
