import pytest

import lexiloom as lx

NAMES = {"云长": "关羽", "关公": "关羽", "孔明": "诸葛亮"}


def from_file(tmp_path, text, before="words", encoding="utf-8"):
    (tmp_path / "aliases.txt").write_bytes(text.encode(encoding))
    return lx.tokenizer(f"{before} | " + lx.spec_of("aliases", {"path": tmp_path / "aliases.txt"}))


def in_place(*lines, before="words"):
    return lx.tokenizer(f"{before} | " + lx.spec_of("aliases", {"words": lines}))


@pytest.mark.parametrize(
    "text",
    [
        "云长 关羽\n关公 关羽\n孔明 诸葛亮",
        "云长\t关羽\r\n\r\n关公\t关羽\r\n孔明\u3000诸葛亮\r\n",
        '\ufeff"云长","关羽"\n关公，关羽,,\n,,\n孔明;诸葛亮',
        "# 人物\n云长, 关公 => 关羽  # 蜀\n孔明→诸葛亮",
        "云长 关公 -> 关羽\n诸葛亮 <- 孔明",
        "云长=关羽\n关公 = 关羽\n孔明: 诸葛亮",
        "关羽：云长、关公\n诸葛亮：孔明",
        "关羽 云长 关公\n诸葛亮 孔明",
        "关羽=云长=关公\n诸葛亮=孔明",
        "关羽,云长\n关羽,关公\n诸葛亮,孔明",
        "云长 关羽\n关公 云长\n孔明 诸葛亮",
        "三国人物\n序号,姓名,别名\n1,关羽,云长、关公\n2,诸葛亮,孔明\n3,曹操,",
        'Name,Aliases\n关羽,"云长, 关公"\n诸葛亮,孔明',
        '关羽,"云长,关公"\n诸葛亮,孔明',
        "alias\tname\n云长\t关羽\n关公\t关羽\n孔明\t诸葛亮",
        '{"云长": "关羽", "关公": "关羽", "孔明": "诸葛亮"}',
        '```json\n{\n"关羽": ["云长", "关公"],\n"诸葛亮": ["孔明"]\n}\n```',
        '[["关羽", "云长", "关公"], ["诸葛亮", "孔明"]]',
    ],
)
def test_lists_as_people_write_them(tmp_path, text):
    assert from_file(tmp_path, text).words("，".join([*NAMES, *NAMES.values()])) == [*NAMES.values()] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no aliases"),
        ("alias,name\n", "holds no aliases"),
        ("云长 关羽\n孔明", "line 2.*needs both"),
        ("云长 -> 关羽, 关公", "several words"),
        ("云长 -> 关公 -> 关羽", "has both"),
        ("NYC New York", "where one name ends"),
        ("云长 100 nr", "a number"),
        ("丞相 -> 曹操\n丞相 -> 孔明", "line 2.*but for '曹操' in .*line 1"),
        ("云长 -> 关羽\n关羽 -> 云长", "circle"),
        ('{"丞相": "曹操", "丞相": "孔明"}', "item 2"),
        ('{"云长": 1}', "item 1"),
        ('{"云长": ', "not valid"),
        ("a" * 101 + " b", "100 characters"),
    ],
)
def test_unclear_lists_are_refused(tmp_path, text, message):
    with pytest.raises(lx.InputError, match=message):
        from_file(tmp_path, text)


def test_an_alias_that_is_cut_apart_is_joined_before_its_pieces_are_dropped():
    tokenizer = in_place("云长 -> 关羽", before="words(hmm=False) | length(min=2)")
    assert tokenizer.tokenize_batch(["云长，云，长", "云", "长云长"]).tokens_by_row() == [
        [("关羽", 0, 2)],
        [],
        [("关羽", 1, 3)],
    ]


@pytest.mark.parametrize("before", ["words | lower", "lower | jieba | no_punct", "words | lower | stopwords"])
def test_aliases_of_several_words(before):
    tokenizer = in_place("The Big Apple, NYC, New York City -> New York", before=before)
    text = "the  big apple, NYC, New York city, new york, big. Apple"
    assert tokenizer.words(text) == ["new york"] * 4 + ["big", "apple"]


def test_entries_follow_earlier_rewrites():
    assert in_place("雲長 -> 關羽", before="simplified | words").words("雲長，云长") == ["关羽", "关羽"]


def test_an_alias_of_a_learned_phrase(tmp_path):
    lx.train("phrases", ["new york", "a b"] * 9, threshold=0.01, output=tmp_path / "p.loom")
    tokenizer = in_place("New York -> nyc", before=repr((tmp_path / "p.loom").as_posix()))
    assert tokenizer.words("New York, a b") == ["nyc", "a_b"]


@pytest.mark.parametrize(
    ("before", "alias"), [("words | length(min=2)", "操"), ("words | stopwords", "吾"), ("words", "操!")]
)
def test_an_alias_that_could_never_apply_is_refused(before, alias):
    with pytest.raises(lx.InputError, match=r"item 1.*never be replaced"):
        in_place(f"{alias} -> 曹操", before=before)


def test_before_the_tokenizer_it_replaces_text():
    tokenizer = lx.tokenizer('aliases(words=["云长 -> 关云长", "US -> USA"]) | whitespace')
    assert tokenizer.tokenize("云长曰 关云长 US BUS") == [
        ("关云长曰", 0, 3),
        ("关云长", 4, 7),
        ("USA", 8, 10),
        ("BUS", 11, 14),
    ]


def test_a_query_for_an_alias_finds_the_name(tmp_path):
    tokenizer = in_place("云长, 关公 -> 关羽")
    lx.train("word2vec", ["关公，张飞，云长"] * 20, tokenizer=tokenizer, dim=4, epochs=1, output=tmp_path / "m.loom")
    model = lx.load(tmp_path / "m.loom")
    assert list(model.words) == ["关羽", "张飞"]
    assert (model["云长"] == model["关羽"]).all()
