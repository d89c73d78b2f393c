from typing import ClassVar

import lexiloom as lx
from lexiloom.testing import TrainerContract


class TestContract(TrainerContract):
    spec = "lsa"
    options: ClassVar = {"dim": 4}


def test_words_that_share_lines_are_neighbours() -> None:
    model = lx.train("lsa", ["cat dog", "dog pet cat", "red blue", "blue ink red"], dim=2, min_count=1)
    assert {word for word, _ in model.similar("pet", k=2)} == {"cat", "dog"}
