import random
import re

import jieba
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom_plugins.jieba.dictionary import Dictionary
from tests.support import awkward_text, shared

_PIECES = [
    *"的一是不了人我在有他这中大来上国个到说们为子和你地出道也时年得就那要下以生会自着去之过家学对可孔明曰玄德问丂鿕鿖",
    *"aAbBCTQ019.%+#&_- ，\r\n",
    *[
        "北京大学",
        "中华人民共和国",
        "研究生命",
        "T恤",
        "AA制",
        "BB机",
        "C++",
        "AT&T",
        "卡拉OK",
        "阿Q正传",
        "3.14%",
        "IC卡",
    ],
]
chinese_text = st.lists(st.sampled_from(_PIECES), max_size=40).map("".join) | awkward_text

MODES = {
    "jieba": jieba.lcut,
    "jieba(hmm=False)": lambda text: jieba.lcut(text, HMM=False),
    'jieba(mode="search")': jieba.lcut_for_search,
    'jieba(mode="search", hmm=False)': lambda text: jieba.lcut_for_search(text, HMM=False),
    # jieba's full mode also yields empty strings around spaces.
    'jieba(mode="full")': lambda text: [word for word in jieba.lcut(text, cut_all=True) if word],
}


@pytest.mark.kernel
@pytest.mark.parametrize("spec", MODES)
@given(text=chinese_text)
def test_cuts_equal_jiebas(spec, text):
    tokens = lx.tokenizer(spec).tokenize(text)
    assert [token.text for token in tokens] == MODES[spec](text)
    assert all(text[start:end] == word for word, start, end in tokens)


@pytest.mark.parametrize(
    ("name", "step"), [("sanguo.txt", 1), ("zh_news.txt.xz", 1), ("zh_reviews.txt.xz", 3), ("zh_wiki.txt.xz", 8)]
)
def test_cuts_equal_jiebas_on_real_text(name, step):
    """jieba would take two minutes for all of the larger corpora."""
    lines = list(lx.read_rows(shared(f"corpora/{name}")))[::step]
    ours = lx.tokenizer("jieba").words_batch(lines)
    assert [line for line, words in zip(lines, ours, strict=True) if words != jieba.lcut(line)] == []


@pytest.mark.parametrize("spec", list(MODES)[1:])
def test_other_modes_equal_jiebas_on_real_text(spec):
    lines = list(lx.read_rows(shared("corpora/zh_wiki.txt.xz")))[::40]
    assert lx.tokenizer(spec).words_batch(lines) == [MODES[spec](line) for line in lines]


def test_a_user_dictionary_cuts_as_in_jieba(sanguo, tmp_path, monkeypatch):
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())
    path = tmp_path / "names.txt"
    path.write_text("玄德\n云长 50 nr\n孔明曰 0\n操曰 0\n却说 nr\n天下大势\n不可 1\n玄德问 0\n", encoding="utf-8")
    oracle = jieba.Tokenizer()
    oracle.load_userdict(str(path))
    lines = list(lx.read_rows(sanguo))[:900]
    assert lx.tokenizer(f"jieba(user_dict={str(path)!r})").words_batch(lines) == [oracle.lcut(line) for line in lines]


@pytest.mark.kernel
def test_missing_frequencies_are_chosen_as_in_jieba(sanguo, monkeypatch):
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())
    lines, choose = list(lx.read_rows(sanguo))[:40], random.Random(0)
    runs = re.findall("[一-鿕]{6}", "".join(lines))
    words = [run[choose.randrange(3) :][: choose.randint(2, 5)] for run in choose.choices(runs, k=3000)]
    counts = choose.choices([None, None, None, None, 0, 7, 100_000], k=len(words))
    oracle = jieba.Tokenizer()
    for word, frequency in zip(words, counts, strict=True):
        oracle.add_word(word, frequency)
    ours, batch = Dictionary(words, counts, None), lx.TextBatch(words)
    assert ours.total == oracle.total
    assert ours.frequencies(batch, batch.spans).round().tolist() == [oracle.FREQ[word] for word in words]


def test_jiebas_own_example_dictionary():
    tokenizer = lx.tokenizer(f"jieba(user_dict={str(shared('formats/jieba/userdict.txt'))!r})")
    words = tokenizer.words("李小福是创新办主任也是云计算方面的专家，easy_install好用，Edu Trust认证和凱特琳")
    assert {"李小福", "创新办", "云计算", "easy_install", "Edu Trust认证", "凱特琳"} <= set(words)


@pytest.mark.parametrize("name", ["jieba", 'jieba(mode="full", ', 'jieba(mode="search", ', "words"])
@pytest.mark.parametrize(
    "word", ["New York", "迈克尔·乔丹", "A/B测试", "machine learning", "node.js", "𠮷野家", "café au lait"]
)
def test_user_words_match_whatever_they_hold(name, word):
    spec = f"{name if '(' in name else name + '('}words=[{word!r}])"
    assert lx.Token(word, 2, 2 + len(word)) in lx.tokenizer(spec).tokenize(f"我说{word}很好")


def test_a_phrase_does_not_match_inside_a_word():
    tokenizer = lx.tokenizer('words(words=["New York", "New York Times"])')
    assert tokenizer.words("New Yorker, New York Times, New York") == ["New", "Yorker", "New York Times", "New York"]


def test_frequency_zero_removes_a_word():
    assert lx.tokenizer("jieba").words("孔明曰：玄德问") == ["孔明曰", "：", "玄德问"]
    tokenizer = lx.tokenizer('jieba(words=["孔明曰 0", "玄德", "玄德问 0"])')
    assert tokenizer.words("孔明曰：玄德问") == ["孔明", "曰", "：", "玄德", "问"]


def test_tokenizers_do_not_affect_each_other_or_jieba():
    text = "韩玉赏鉴与孔明曰"
    before = jieba.lcut(text)
    first, second = lx.tokenizer('jieba(words="韩玉赏鉴")'), lx.tokenizer('jieba(words="孔明曰 0")')
    assert first.words(text) == ["韩玉赏鉴", "与", "孔明曰"]
    assert second.words(text) == [*before[:-1], "孔明", "曰"]
    assert lx.tokenizer("jieba").words(text) == jieba.lcut(text) == before


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff韩玉赏鉴 3 nz\r\n\r\n孔明曰 0\r\n".encode(),
        "韩玉赏鉴\t3\tnz\n孔明曰\t0\t\n".encode(),
        "  韩玉赏鉴   3  NZ \r孔明曰\u3000０".encode(),
        "韩玉赏鉴 3 nz\n孔明曰 0\n".encode("utf-16"),
        "韩玉赏鉴 3 nz\n孔明曰 0\n".encode("gbk"),
    ],
)
def test_a_dictionary_reads_however_it_was_saved(saved, tmp_path):
    (tmp_path / "d.txt").write_bytes(saved)
    tokenizer = lx.tokenizer(f"jieba(user_dict={str(tmp_path / 'd.txt')!r})")
    assert tokenizer.words("韩玉赏鉴与孔明曰") == ["韩玉赏鉴", "与", "孔明", "曰"]


def test_later_files_override_earlier_ones(tmp_path):
    (tmp_path / "a.txt").write_text("韩玉赏鉴\n八一双鹿", encoding="utf-8")
    (tmp_path / "b.txt").write_text("八一双鹿 0", encoding="utf-8")
    words = lx.tokenizer(f"jieba(user_dict={[str(tmp_path / 'a.txt'), str(tmp_path / 'b.txt')]})").words(
        "韩玉赏鉴八一双鹿"
    )
    assert words == ["韩玉赏鉴", *jieba.lcut("八一双鹿")]


@pytest.mark.parametrize("line", ["玄德 1.5", "玄德 -3", "玄德,5.5,nr", "玄德 1,000 nr", "玄德\t云长", "字" * 201])
def test_an_unclear_line_is_refused_with_its_number(line):
    with pytest.raises(lx.InputError, match="item 2"):
        lx.tokenizer(f"jieba(words=['孔明', {line!r}])")


def test_a_dictionary_larger_than_the_tries_spare_room(tmp_path):
    words = [f"{chr(0x7000 + number // 400)}{chr(0x6000 + number % 400)}丂丄丅" for number in range(100_000)]
    (tmp_path / "large.txt").write_text("".join(f"{word} 9\n" for word in words), encoding="utf-8")
    tokenizer = lx.tokenizer(f"jieba(user_dict={str(tmp_path / 'large.txt')!r})")
    assert tokenizer.words("北京大学" + "".join(words[::97])) == ["北京大学", *words[::97]]


@pytest.mark.parametrize("spec", [*MODES, "words"])
@pytest.mark.parametrize(
    "text", ["这个license是MAIL里的", "MAIé和éAI芯片", "e\u0301nse和ＭAI", "ＭＡＩＬ是AT恤", "25G和13600元", "ensa"]
)
def test_a_user_word_never_starts_or_ends_inside_a_latin_word_or_a_number(spec, text):
    words = ["AI", "ens", "nse", "AI芯片 99999", "ＡＩ", "是M 99999", "L里 99999", "5G", "360"]
    opening = f"{spec[:-1]}, " if "(" in spec else f"{spec}("
    assert lx.tokenizer(f"{opening}words={words})").words(text) == lx.tokenizer(spec).words(text)


@pytest.mark.parametrize("name", ["jieba", "words"])
def test_a_latin_user_word_matches_on_its_own_and_leaves_longer_ones_in_reach(name):
    tokenizer = lx.tokenizer(f"{name}(words=['AI', 'ens', 'AI芯片'])")
    assert "/".join(tokenizer.words("这个license是MAIL里的AI和AI芯片")) == "这个/license/是/MAIL/里/的/AI/和/AI芯片"


def test_a_dictionary_replaces_the_stock_one_as_in_jieba(sanguo, tmp_path):
    stock = jieba.get_dict_file().read().decode().splitlines()
    path = tmp_path / "dict.txt"
    path.write_text("\n".join([*stock[::9], "玄德 900 nr", "孔明 0", "玄德 5", "c# 3 nz", "T恤 4 n"]), encoding="utf-8")
    oracle = jieba.Tokenizer(str(path))
    oracle.tmp_dir = str(tmp_path)
    oracle.add_word("却说曹操")
    for mode in ("precise", "search"):
        options = {"dictionary": path, "words": ["却说曹操"], "mode": mode}
        lx.tokenizer(lx.spec_of("jieba", options)).save(tmp_path / f"{mode}.loom")
    path.unlink()
    lines = [*list(lx.read_rows(sanguo))[:150], "AT恤和c#"]
    assert lx.tokenizer(tmp_path / "precise.loom").words_batch(lines) == list(map(oracle.lcut, lines))
    assert lx.tokenizer(tmp_path / "search.loom").words_batch(lines) == list(map(oracle.lcut_for_search, lines))


def test_a_replacing_dictionary_needs_frequencies_and_follows_rewrites(tmp_path):
    spec = "simplified | " + lx.spec_of("words", {"dictionary": tmp_path / "d.txt", "hmm": False})
    (tmp_path / "d.txt").write_text("颱風 5\n眼牆\n", encoding="utf-8")
    with pytest.raises(lx.InputError, match=r"line 2: .* user_dict"):
        lx.tokenizer(spec)
    (tmp_path / "d.txt").write_text("颱風 5\n眼牆 5\n", encoding="utf-8")
    assert lx.tokenizer(spec).words("颱風眼牆北京") == ["台风", "眼墙", "北", "京"]
