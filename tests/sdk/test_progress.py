import pytest

import lexiloom as lx

NOTICE = lx.Progress("Checkpoint", 1, 1, notice="100% worth knowing")


def test_true_draws_bars_on_standard_error(topic_lines, capsys):
    lx.train("word2vec", topic_lines, dim=8, epochs=2, progress=True)
    out, err = capsys.readouterr()
    assert out == "" and "Training: 100%" in err and "loss" in err


def test_false_draws_nothing_even_inside_a_watched_block(topic_lines, capsys):
    with lx.watch(True):
        lx.train("word2vec", topic_lines, dim=8, epochs=2, progress=False)
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("arguments", [{"progress": "bar"}, {"progress": 1}, {"cancel": True}])
def test_other_values_are_refused(arguments):
    with pytest.raises(lx.OptionError, match="must be"):
        lx.tokenizer().words_batch(["a"], **arguments)


def test_a_notice_is_told_with_or_without_bars(caplog, capsys):
    lx.advance(NOTICE)
    with lx.watch(True):
        lx.advance(NOTICE)
    assert caplog.messages == [NOTICE.notice] and capsys.readouterr().err == NOTICE.notice + "\n"
