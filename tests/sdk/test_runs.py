"""`runs=N`: several runs, aligned and averaged."""

import threading

import numpy as np
import pytest

import lexiloom as lx
from lexiloom.training import average_runs, loop, run_seeds
from tests.support import TOPICS

TRAINERS = ["word2vec", "fasttext", "glove"]


def test_rotated_copies_average_to_the_first_and_their_noise_cancels():
    chance = np.random.default_rng(0)
    truth = chance.normal(size=(2, 2000, 12))
    rotations = [np.eye(12), *(np.linalg.qr(chance.normal(size=(12, 12)))[0] for _ in range(8))]
    runs = [np.float32((truth + chance.normal(0, 0.3, truth.shape)) @ rotation) for rotation in rotations]
    average_runs([list(run) for run in runs])
    np.testing.assert_allclose((runs[0] - truth).std(axis=(1, 2)), 0.3 / 9**0.5, rtol=0.1)


def test_no_two_seeds_share_a_run():
    assert len({run for seed in range(20) for run in run_seeds(seed, 5)}) == 100 and run_seeds(7, 1) == [7]


@pytest.mark.parametrize("name", TRAINERS)
def test_runs_resume_and_repeat_on_any_number_of_cores(name, topic_lines, tmp_path, monkeypatch):
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path))
    # GloVe learns only from pairs that occur, so the topics must meet too.
    lines = [*topic_lines, *(f"{a} {b}" for a in TOPICS[0] + TOPICS[1] for b in TOPICS[1] + TOPICS[2])]
    options, cancel, events = {"dim": 16, "epochs": 40, "runs": 3}, threading.Event(), []
    unbroken = lx.train(name, lines, threads=1, **options)
    monkeypatch.setattr(loop, "available_cores", lambda: 4)

    def stop_half_way(event):
        if event.stage == "Training" and event.done >= event.total / 2:
            cancel.set()

    with pytest.raises(lx.Cancelled):
        lx.train(name, lines, progress=stop_half_way, cancel=cancel, **options)
    resumed = lx.train(name, lines, resume=True, progress=events.append, **options)

    steps = [event for event in events if event.stage == "Training"]
    assert steps[0].done > steps[0].total / 2 and steps[-1].done == steps[-1].total
    assert np.array_equal(resumed.vectors, unbroken.vectors) and len(resumed.training.losses) == 40
    assert not np.allclose(resumed.vectors, lx.train(name, lines, dim=16, epochs=40).vectors, atol=1e-3)
    assert {word for word, _ in resumed.similar(TOPICS[0][0], k=4)} == set(TOPICS[0][1:])


@pytest.mark.parametrize("name", ["word2vec", "fasttext"])
def test_an_average_trains_further_and_stays_in_its_space(name, topic_lines):
    model = lx.train(name, topic_lines, dim=16, epochs=6, runs=3)
    further = lx.train(name, [f"newcomer {' '.join(TOPICS[0])}"] * 20, start_from=model)
    assert further.training.options["runs"] == 3 and further.similar("newcomer")[0][0] in TOPICS[0]
    assert min(further.similarity(word, model[word]) for word in model.words) > 0.95
    # The context rows were rotated with the words' rows, so they still predict a word's own topic.
    scores = model.arrays["context"] @ model[TOPICS[0][0]]
    assert model.words[scores.argmax()] in TOPICS[0]
