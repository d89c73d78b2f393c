import json

import jieba
import numpy as np
import pandas
import pytest
from gensim.models import KeyedVectors
from scipy.stats import spearmanr

import lexiloom as lx
from lexiloom.evaluation.probes import entity_spans
from tests.support import TOPICS, run_cli, shared


def test_the_published_glove_scores(glove):
    analogy = lx.evaluate(glove, shared("eval/analogy/questions-words.txt"))
    assert (round(analogy.score, 3), analogy.total, len(analogy.sections)) == (0.470, 19_544, 14)
    assert round(lx.evaluate(glove, shared("eval/similarity/wordsim353.tsv")).score, 3) == 0.503


def assert_analogies_equal_gensims(model, oracle, path, restrict):
    expected, sections = oracle.evaluate_word_analogies(path, restrict_vocab=restrict)
    score = lx.evaluate(model, path, restrict=restrict)
    assert score.score == pytest.approx(expected)
    assert {name: (part.used, round((part.score or 0) * part.used)) for name, part in score.sections.items()} == {
        part["section"]: (len(part["correct"]) + len(part["incorrect"]), len(part["correct"])) for part in sections[:-1]
    }


def test_analogies_equal_gensims_with_words_in_mixed_case(glove):
    words = [word.title() if number % 3 else word for number, word in enumerate(glove.words[:6000])]
    words = list(dict.fromkeys([*words, *map(str.upper, words[:3000])]))
    vectors = np.array([glove[word] for word in words]) + np.random.default_rng(0).normal(0, 0.1, (len(words), 50))
    oracle = KeyedVectors(50)
    oracle.add_vectors(words, vectors)
    assert_analogies_equal_gensims(lx.Model(words, vectors), oracle, shared("eval/analogy/questions-words.txt"), 8000)


@pytest.fixture(scope="module")
def chinese():
    model = lx.train("word2vec", shared("corpora/zh_news.txt.xz"), dim=32, epochs=3, threads=1)
    oracle = KeyedVectors(32)
    oracle.add_vectors(model.words, model.vectors)
    return model, oracle


@pytest.mark.parametrize("name", ["zh_ca8_morphological", "zh_ca8_semantic", "zh_cwe_analogy"])
def test_chinese_analogies_equal_gensims(name, chinese):
    assert_analogies_equal_gensims(*chinese, shared(f"eval/analogy/{name}.txt"), 300_000)


@pytest.mark.parametrize(
    "name", ["wordsim353.tsv", "simlex999.txt", "men3000.txt", "rw2034.txt", "zh_wordsim240.txt", "zh_wordsim297.txt"]
)
def test_word_similarity_equals_gensims(name, glove, gensim_glove, chinese, tmp_path):
    model, oracle = chinese if name.startswith("zh") else (glove, gensim_glove)
    # WordSim-297 has stray spaces in 15 pairs. We read past them, where gensim takes them for unknown words.
    (tmp_path / name).write_bytes(shared(f"eval/similarity/{name}").read_bytes().replace(b" ", b""))
    pearson, spearman, missing = oracle.evaluate_word_pairs(tmp_path / name, restrict_vocab=50_000)
    score = lx.evaluate(model, shared(f"eval/similarity/{name}"), restrict=50_000)
    assert (score.task, score.score) == ("similarity", pytest.approx(spearman[0], abs=1e-4))
    assert (score.details["pearson"], score.coverage) == pytest.approx((pearson[0], 1 - missing / 100), abs=1e-4)


def test_sentence_similarity(glove, chinese):
    path = shared("eval/sts/stsb-en-dev.csv")
    first, second, ratings = (list(lx.read_rows(path, column=column)) for column in range(3))
    cosines = list(map(glove.similarity, glove.embed(first), glove.embed(second), strict=True))
    score = lx.evaluate(glove, path)
    assert (score.task, score.total) == ("sts", 1500)
    assert score.score == pytest.approx(spearmanr(cosines, np.float64(ratings))[0], abs=1e-4)
    assert lx.evaluate(glove, path, pooling="sif").score > score.score + 0.05
    assert lx.evaluate(chinese[0], shared("eval/sts/stsb-zh-dev.csv")).task == "sts"


def test_classification_probes(glove, chinese):
    sst = lx.evaluate(
        glove, shared("eval/classification/sst2_dev.tsv"), train=shared("eval/classification/sst2_train.tsv")
    )
    assert (sst.task, sst.total, sst.notes) == ("classification", 872, ()) and 0.68 < sst.score < 0.78
    hotels = lx.evaluate(chinese[0], shared("eval/classification/ChnSentiCorp_htl_all.csv"))
    assert (hotels.total, list(hotels.sections)) == (7766, ["0", "1"]) and hotels.used < hotels.total
    assert hotels.score > hotels.details["majority"] and "cross-validated" in hotels.notes[0]


def test_the_entity_probe(glove, topic_model, tmp_path):
    score = lx.evaluate(glove, shared("eval/ner/wnut17_test.conll"), train=shared("eval/ner/wnut17_train.conll"))
    assert (score.task, score.total, len(score.sections)) == ("ner", 23_394, 6) and 0.02 < score.score < 0.4
    sentences = [f"{animal}\tO\n{city}\tB-city\n{colour}\tO\n\n" for animal, colour, city in zip(*TOPICS, strict=True)]
    (tmp_path / "easy.conll").write_text("".join(sentences) * 4, encoding="utf-8")
    assert lx.evaluate(topic_model, tmp_path / "easy.conll").score == 1


def test_entities_are_read_as_conlleval_reads_them():
    tags = ["B-a", "I-a", "B-a", "O", "I-b", "I-a", "I-a", "I-a"]
    assert list(entity_spans(tags, [0] * 7 + [1])) == [("a", 0, 2), ("a", 2, 3), ("b", 4, 5), ("a", 5, 7), ("a", 7, 8)]


def test_segmentation(tmp_path):
    (tmp_path / "gold").write_text("我 们  去\n北京 。\n", encoding="utf-8")
    assert jieba.lcut("我们去") == ["我们", "去"]
    score = lx.evaluate(lx.tokenizer("words"), tmp_path / "gold")
    assert (score.details, score.score, score.coverage) == ({"precision": 2 / 3, "recall": 2 / 5}, 0.5, 5 / 6)
    pku = lx.evaluate(lx.tokenizer("jieba"), shared("eval/segmentation/pku_test_gold.utf8"))
    assert (round(pku.score, 2), pku.coverage) == (0.82, 1)


@pytest.mark.parametrize(
    "content",
    [
        "cat dog 9\ncat red 1.5\nred 北京 2\n",
        "\ufeffWord 1,Word 2,Human (mean)\r\ncat,dog,9\r\ncat,red,1.5\r\nred,北京,2\r\n,,\r\n",
        '"cat";"dog";"9"\n"cat";"red";"1,5"\n"red";"北京";"2"\n',
        "word1,word2,score,Remarks\ncat,dog,9,close\ncat,red,1.5,far\nred,北京,2,far\n",
        "word1,word2,score,Remarks\ncat,dog,9,\ncat,red,1.5,not at all\nred,北京,2,\n",
        "cat,dog,9,close\ncat,red,1.5,far\nred,北京,2,far\n",
        "cat;dog;9,0\ncat;red;1,5\nred;北京;2,0\n",
        ",a,b,c\n0,cat,dog,9\n1,cat,red,1.5\n2,red,北京,2\n",
        "word1\tword2\tPOS\tSimLex999\tSD\ncat\tdog\tN\t9\t1\ncat\tred\tN\t1.5\t7\nred\t北京\tA\t2\t3\n",
        '[{"a": "cat", "b": "dog", "c": 9}, {"a": "cat", "b": "red", "c": 1.5}, {"a": "red", "b": "北京", "c": 2}]',
        "# A comment\n\nCAT\tdog\t9\t\ncat\tred\t1.5\t\nred\t北京\t2\t\n",
    ],
)
def test_a_set_reads_however_it_was_saved(content, topic_model, tmp_path):
    (tmp_path / "set").write_bytes(content.encode())
    cosines = [topic_model.similarity(*pair.split()) for pair in ("cat dog", "cat red", "red 北京")]
    assert lx.evaluate(topic_model, tmp_path / "set").details["pearson"] == pytest.approx(
        np.corrcoef(cosines, [9, 1.5, 2])[0, 1], abs=1e-5
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (": s\na b c d\na b c\n", "line 3"),
        ("a\tb\t1\n" * 5 + "a\tb\tlow\n", "line 6"),
        ("".join(f"{n},a film,{n % 2}\n" for n in range(9)), "`column` and the `label`"),
        ("old\tnew\t1.58\t2.72\t0.41\n" * 5, "just two words"),
        ("Paris,B-city\nis,O\n", "line 1: expected a token, a tab"),
        ("", "empty"),
        ("one\ntwo\n", "Cannot tell"),
    ],
)
def test_a_bad_set_says_where(content, message, topic_model, tmp_path):
    (tmp_path / "set").write_text(content)
    with pytest.raises(lx.InputError, match=message):
        lx.evaluate(topic_model, tmp_path / "set")


def test_a_row_that_is_taken_as_a_heading_is_noted(topic_model, tmp_path):
    (tmp_path / "set").write_text("cat,dog,n/a\ncat,red,１．５\nred,blue,9\ncat,goat,8\n", encoding="utf-8")
    score = lx.evaluate(topic_model, tmp_path / "set")
    assert score.total == 3 and "line 1 was taken as a heading" in score.notes[0]


def test_the_command_shows_models_side_by_side_with_coverage(topic_loom, tmp_path):
    (tmp_path / "set").write_text(": colours\ncat red dog zebra\n")
    (tmp_path / "other.txt").write_text("cat 1 0\nred 1 1\ndog 2 0\nzebra 0 1\n")
    shown = run_cli("eval", topic_loom, "set", "-m", "other.txt", "--sections", cwd=tmp_path).stdout
    assert shown == "set\taccuracy\t- (0%)\t1.000 (100%)\n  colours\t\t- (0%)\t1.000 (100%)\n"
    (tmp_path / "gold").write_text("北京 欢迎 你", encoding="utf-8")
    scores = json.loads(run_cli("eval", "jieba", "gold", "-m", "char", "--json", cwd=tmp_path).stdout)
    assert [(score["model"], score["score"]) for score in scores] == [("jieba", 1), ("char", 0.25)]


def test_a_set_with_further_columns(topic_model, tmp_path):
    rows = [(number, word, str(topic), "x") for topic, words in enumerate(TOPICS) for number, word in enumerate(words)]
    pandas.DataFrame(rows, columns=["id", "text", "label", "source"]).to_excel(tmp_path / "a.xlsx", index=False)
    pandas.DataFrame(rows, columns=["id", "词", "主题", "source"]).to_parquet(tmp_path / "a.parquet")
    for score in (
        lx.evaluate(topic_model, tmp_path / "a.xlsx"),
        lx.evaluate(topic_model, tmp_path / "a.parquet", column="词", label="主题"),
    ):
        assert (score.task, score.total, list(score.sections), score.score) == ("classification", 15, list("012"), 1)


def test_pairs_with_a_word_for_a_label_are_not_taken_for_analogies(topic_model):
    with pytest.raises(lx.InputError):
        lx.evaluate(topic_model, shared("eval/pairs/rte_dev.tsv"))


def test_pooling_applies_to_word_pairs(tiny_bert, topic_model, tmp_path):
    (tmp_path / "set").write_text("cat dog 9\ncat red 1.5\nred blue 7\ngoat blue 2\n")

    def pearson(embedder, **options):
        return lx.evaluate(embedder, tmp_path / "set", **options).details["pearson"]

    bert = lx.embedder(tiny_bert)
    assert pearson(bert, pooling="cls") == pearson(lx.embedder(tiny_bert, pooling="cls")) != pearson(bert)
    with pytest.raises(lx.OptionError, match="pooling"):
        pearson(topic_model, pooling="cls")
