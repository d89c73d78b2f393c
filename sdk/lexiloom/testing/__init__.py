"""Contract tests for plugins. They need pytest and hypothesis. Inherit the one for your kind:

from lexiloom.testing import TokenizerContract

class TestMine(TokenizerContract):
    spec = "mine"
"""

from lexiloom.testing.base import awkward_text
from lexiloom.testing.embedders import EmbedderContract, TrainerContract
from lexiloom.testing.formats import FormatContract
from lexiloom.testing.predictors import PredictorContract
from lexiloom.testing.stages import FilterContract, TokenizerContract

__all__ = [
    "EmbedderContract",
    "FilterContract",
    "FormatContract",
    "PredictorContract",
    "TokenizerContract",
    "TrainerContract",
    "awkward_text",
]
