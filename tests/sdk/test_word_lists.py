import pickle
from contextlib import suppress
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.io.word_lists import parse_word_list
from tests.support import ROOT, shared


def read(text, name="list.txt", **how):
    return [entry[:3] for entry in parse_word_list(text, name, **how)]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "创新办 3 n",
            "创新办，3，n",
            "创新办, 3, n",
            "创新办;3;n",
            "创新办 n 3",
            "创新办,n,3",
            "创新办\tn\t3",
            "创新办 3,n",
        ),
        *(
            '"创新办" 3 n',
            '"创新办","3","n"',
            "“创新办”，3，n",
            "创新办/3/n",
            "创新办\t3\tn,",
            "创新办 3\tn",
            "创新办,3,n,,",
        ),
        *(
            "# our names\n\n创新办 3 n  # an office",
            "// 词典\n创新办 \t 3 \t n",
            "创新办\t3.0\tn",
            "word freq tag\n创新办 3 n",
        ),
        *(
            "word,freq,tag\n创新办,3,n\n,,",
            "名单\n序号,词性,词语,词频,备注\n1,n,创新办,3,新",
            ",word,count,pos\n0,创新办,3,n",
        ),
        *('[["创新办", 3, "n"]]', '[{"word": "创新办", "freq": 3, "tag": "n"}]', '{"words": [["创新办", 3, "n"]]}'),
    ],
)
def test_a_dictionary_entry_reads_however_it_is_written(text):
    assert read(text, dictionary=True) == [("创新办", 3, "n")]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("创新办,n", ("创新办", None, "n")),
        ('"创新办"', ("创新办", None, None)),
        ("创新办、", ("创新办", None, None)),
        ("创新办\t5,000", ("创新办", 5000, None)),
        ("```text\nNew\u00a0York\n```\n", ("New York", None, None)),
        ('// Ours\n["创新办"]', ("创新办", None, None)),
        ("创新办:3", ("创新办", 3, None)),
        ("'chuang'xin'ban 创新办", ("创新办", None, None)),
        ("创新办\t767969294\tN,V,", ("创新办", 767969294, "N,V")),
        ("machine learning", ("machine learning", None, None)),
        ("vitamin c 100", ("vitamin c", 100, None)),
        ("维生素 C", ("维生素 C", None, None)),
        ("华为 mate 100", ("华为 mate", 100, None)),
        ("iPhone 15 100", ("iPhone 15", 100, None)),
        ('"iPhone 15"', ("iPhone 15", None, None)),
        ("iPhone 15\t100", ("iPhone 15", 100, None)),
        ("不入虎穴，焉得虎子 5", ("不入虎穴，焉得虎子", 5, None)),
        ("c# 3 nz", ("c#", 3, "nz")),
        ("#话题# 3", ("#话题#", 3, None)),
        ("A/B测试", ("A/B测试", None, None)),
        ("1,000", ("1,000", None, None)),
    ],
)
def test_where_a_dictionarys_word_ends(line, entry):
    assert read(line, dictionary=True) == [entry]


@pytest.mark.parametrize(
    "line",
    [
        "玄德,云长",
        "玄德、云长、翼德",
        "玄德 云长",
        "玄德 3 次",
        "玄德\t0.5",
        "玄德\t5.000",
        '"玄德 3',
        "玄德 1,000",
        '"玄德","云长"',
        "3\t玄德",
        "玄德\t3\t4",
    ],
)
def test_an_unclear_dictionary_line_is_refused(line):
    with pytest.raises(lx.InputError, match=r"list\.txt, line 2: "):
        read(f"孔明\n{line}", dictionary=True)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "的\nthe\na\n",
            "的\t100\nthe\t100\na\t7",
            "的 100\nthe 0.5\na,7",
            "的,the,a",
            "的，the，a，",
            "的、the\na",
            "的\tthe\ta",
        ),
        *(
            '["的", "the", "a"]',
            '[\n  "\\u7684",\n  "the",\n  "a"\n]',
            "['的', 'the', 'a']",
            '{"的": 9, "the": 8, "a": 1}',
        ),
        *('"的", "the",\n"a"', "的 the a", "word,count\n的,3\nthe,2\na,1", "# Stop words\n的 u\nthe   | an article\na"),
    ],
)
def test_stop_words_go_however_they_are_listed(text, tmp_path):
    (tmp_path / "stop.txt").write_text(text, encoding="utf-8")
    tokenizer = lx.tokenizer("words | " + lx.spec_of("stopwords", {"path": tmp_path / "stop.txt"}))
    assert tokenizer.words("我的书 The word u a 100 count") == ["我", "书", "word", "u", "100", "count"]


def test_a_lone_header_counts_only_in_a_table():
    assert read("word\nthe", "stop.csv") == [("the", None, None)]
    assert [word for word, *_ in read("word\nthe")] == ["word", "the"]


@pytest.mark.parametrize(
    "text", ["the an of", "a\nthe an of in on at by", '["the", "a"', "9 the\n7 of", '{"en": ["a"], "zh": ["的"]}']
)
def test_an_unclear_stop_list_is_refused(text):
    with pytest.raises(lx.InputError, match=r"list\.txt"):
        read(text)


def test_a_list_of_punctuation_is_read_as_it_stands():
    marks = [*"[\"'],，、;#|{}/", "//", '""', "''", "“”", "），", ",,", "##", "[]", "'s", "1,000"]
    for order in (marks, marks[::-1], ["[", "]"], ["{", "}"]):
        assert [word for word, *_ in read("\n".join(order))] == order
        assert [word for word, *_ in read("".join(f"{mark}\t5\n" for mark in order))] == order


@pytest.mark.parametrize("name", ["cn_stopwords.txt", "hit_stopwords.txt"])
def test_public_stop_lists_are_read_line_by_line(name):
    text = shared(f"formats/stopwords/{name}").read_text(encoding="utf-8")
    assert [word for word, *_ in read(text)] == text.split()


@given(st.lists(st.sampled_from([*"的an3 \t\n,，;\"'#[]{}:/.", "word", "freq"])).map("".join), st.booleans())
def test_any_text_gives_entries_or_our_error(text, dictionary):
    with suppress(lx.InputError):
        assert all(entry.word and entry.line for entry in parse_word_list(text, "a.csv", dictionary=dictionary))


@pytest.mark.parametrize("unit", ["a,", " ", "a ", "的 ", "1,", '"', "#", "'a", "的 1"])
def test_a_very_long_line_is_read_or_refused_quickly(unit):
    for dictionary in (True, False):
        with suppress(lx.InputError):  # Quadratic work would take many minutes.
            assert len(read(f"x{unit * 50_000}/.\ny", dictionary=dictionary)) >= 1


@pytest.mark.parametrize(
    ("spec", "text", "words"),
    [
        ("words | stopwords(words=['of course'])", "Of  course it is, of. Course", "it is of Course"),
        ("jieba | stopwords(words=[\"don't\", ' '])", "I don't don t", "I don t"),
        ("words | lower | stopwords(words=['e.g.', 'etc.'])", "E.g. e g etc. etc", "e g etc"),
        ("words | stopwords(words=['人工智能技术'])", "人工智能技术和技术", "和 技术"),
        ("words | stopwords(words='of course', phrases=False)", "of course", "of course"),
        ("words | stopwords(words='的,了,是')", "书是我的", "书 我"),
    ],
)
def test_a_stop_word_of_several_tokens_drops_their_run(spec, text, words):
    assert lx.tokenizer(spec).words(text) == words.split()


def test_which_entries_of_a_file_are_phrases(tmp_path):
    (tmp_path / "stop.txt").write_text("of course\ndon't\n……\n而外\n", encoding="utf-8")
    tokenizer = lx.tokenizer("jieba | " + lx.spec_of("stopwords", {"path": tmp_path / "stop.txt"}))
    assert tokenizer.words("of course……而外国don't") == ["而", "外国"]


def test_a_stop_phrase_does_not_reach_into_the_next_text():
    tokenizer = lx.tokenizer("words | stopwords(words='of course')")
    assert tokenizer.words_batch(["a of", "course", "of course", ""]) == [["a", "of"], ["course"], [], []]


@pytest.mark.parametrize(
    ("spec", "text", "words"),
    [
        ("lower | words(words=['QQ音乐'])", "用QQ音乐", "用 qq音乐"),
        ("simplified | jieba(words=['颱風眼牆'])", "在颱風眼牆", "在 台风眼墙"),
        ("nfkc | lower | jieba(words=['ＱＱ音乐 9 n'])", "用qQ音乐", "用 qq音乐"),
        ("words | simplified | stopwords(words=['這個'])", "這個 这个 书", "书"),
        ("lower | words | stopwords(words=['The'], ignore_case=False)", "The end", "end"),
        ("lower | words(words=['QQ音乐'], rewrite_entries=False)", "QQ音乐", "qq 音乐"),
    ],
)
def test_entries_pass_through_the_rewrites_before_them(spec, text, words, tmp_path):
    tokenizer = lx.tokenizer(spec)
    tokenizer.save(tmp_path / "t.loom")
    extended = lx.tokenizer(f"{str(tmp_path / 't.loom')!r} | no_punct")
    for copy in (tokenizer, lx.tokenizer(tmp_path / "t.loom"), pickle.loads(pickle.dumps(tokenizer)), extended):
        assert copy.words(text) == words.split()


def test_a_new_stage_follows_a_saved_tokenizers_rewrites(tmp_path):
    lx.tokenizer("simplified | words").save(tmp_path / "t.loom")
    assert lx.tokenizer(f"{str(tmp_path / 't.loom')!r} | stopwords(words='這個')").words("這個 書") == ["书"]


def test_a_private_registrys_rewrite_applies_to_every_copy(tmp_path):
    stem = lx.FilterSpec(
        "stem", "No s.", lambda options, resources: SimpleNamespace(rewrite=lambda text: text.rstrip("s"))
    )
    plugins = lx.Registry()
    plugins.discover()
    plugins.register(type("Mine", (), {"lexiloom_filters": lx.hookimpl(lambda: [stem])}), "mine")
    tokenizer = lx.tokenizer("words | stem | stopwords(words='cats')", plugins=plugins)
    tokenizer.save(tmp_path / "t.loom")
    for copy in (tokenizer, lx.tokenizer(tmp_path / "t.loom", plugins=plugins), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.words("cat cats dogs") == ["dog"]
    with pytest.raises(lx.PluginError, match="stem"):
        lx.tokenizer(tmp_path / "t.loom")
    with pytest.raises(lx.InputError, match="leave nothing of 'ss'"):
        lx.tokenizer("stem | words(words='ss')", plugins=plugins)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        (
            "jieba",
            "韩玉赏鉴/创新/办/的/八/一双/鹿是/台风/眼墙/和/qq/音乐/，/这个/license"
            "/ /of/ /course/ /the/ /ai/芯片/孔明曰",
        ),
        ("words", "韩玉/赏鉴/创新/办/的/八/一双/鹿是/台/风眼/墙/和/QQ/音乐/这个/license/of/course/the/AI/芯片/孔明曰"),
    ],
)
def test_what_was_idle_in_a_version_1_file_stays_idle(name, words, tmp_path):
    """The files hold lines that are now read otherwise, or refused. The words are those that version 1 gave, but for
    `license`, which it cut apart."""
    tokenizer = lx.tokenizer(ROOT / f"tests/fixtures/lists-{name}-v1.loom")
    tokenizer.save(tmp_path / "again.loom")
    text = "韩玉赏鉴与创新办的八一双鹿是颱風眼牆和QQ音乐，這個license of course the AI芯片孔明曰"
    assert tokenizer.words(text) == lx.tokenizer(tmp_path / "again.loom").words(text) == words.split("/")
