import bz2
import gzip
import json
import lzma
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import lexiloom as lx
from lexiloom.vectors.storage import check_format
from tests.support import run_cli, shared

ROWS = "the 0.1 -2 3e-2\n中文 1 2 3\n1990 .5 5. +1E1\n"
WORDS, VECTORS = ["the", "中文", "1990"], np.float32([[0.1, -2, 0.03], [1, 2, 3], [0.5, 5, 10]])


def binary(words=WORDS, vectors=VECTORS, end=b"\n", count=None):
    rows = [
        (word if isinstance(word, bytes) else word.encode()) + b" " + row.tobytes() + end
        for word, row in zip(words, vectors, strict=True)
    ]
    return b"%d %d\n" % (len(words) if count is None else count, vectors.shape[1]) + b"".join(rows)


@pytest.fixture
def load(tmp_path):
    def load(content, name="vectors", **arguments):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return lx.load(tmp_path / name, **arguments)

    return load


@pytest.mark.parametrize(
    ("name", "format"),
    [
        ("word2vec/tokensModel.bin", "word2vec-binary"),
        ("word2vec/euclidean_vectors.bin", "word2vec-binary"),
        ("word2vec/tokensModel.txt", "word2vec"),
        ("word2vec/word2vec_pre_kv_c", "word2vec"),
        ("fasttext/lee_fasttext.vec", "word2vec"),
        ("fasttext/crime-and-punishment.vec", "word2vec"),
        ("glove/test_glove.txt", "glove"),
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_real_files_load_with_gensims_values(name, format):
    path = shared(f"formats/{name}")
    oracle = KeyedVectors.load_word2vec_format(path, binary="binary" in format, no_header=format == "glove")
    model = lx.load(path)
    assert (model.words, model.report.format) == (oracle.index_to_key, format)
    assert np.array_equal(model.vectors, oracle.vectors)
    assert lx.load(path, limit=7).words == oracle.index_to_key[:7]


FORMS = {
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "aligned": lambda text: " " + text.replace(" ", "   ").replace("\n", "\n "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "unended": str.rstrip,
    "utf-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("header", ["", "3 3\n"])
@pytest.mark.parametrize("form", FORMS)
def test_text_reads_however_it_was_saved(form, header, load):
    model = load(FORMS[form](header + ROWS))
    assert model.words == WORDS and np.array_equal(model.vectors, VECTORS)


@pytest.mark.parametrize("end", [b"\n", b""])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_binary_with_or_without_newlines(end, pack, load):
    vectors = np.frombuffer(b" \n \n" * 600_000, "<f4").reshape(
        -1, 30
    )  # Bytes that look like separators, over many blocks.
    words = [f"w{number}" for number in range(len(vectors))]
    model = load(pack(binary(words, vectors, end)))
    assert model.words == words and np.array_equal(model.vectors, vectors)


def test_files_inside_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "one.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("folder/v.bin", binary())
        archive.writestr("__MACOSX/._v.bin", "")
        archive.writestr("README", "Vectors.")
    assert lx.load(tmp_path / "one.zip").words == WORDS
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.txt", "a 1\n")
        archive.writestr("b.txt", ROWS)
    with pytest.raises(lx.InputError, match=r"a.txt, b.txt\. Name one, as in .*two.zip.a.txt"):
        lx.load(tmp_path / "two.zip")
    assert lx.load(tmp_path / "two.zip/b.txt").words == WORDS


def test_the_last_fields_are_the_vector_and_the_rest_is_the_word(load):
    words = [". . .", "a", "\xa0", "\x85", "\u3000", "b", "at 10", "nan", " ", "#"]
    assert load("".join(f"{word} 0.3 0.4\n" for word in words)).words == words


@pytest.mark.parametrize("as_binary", [False, True])
def test_words_that_are_not_utf8_stay_distinct(as_binary, load, tmp_path):
    words = [b"caf\xe9", b"caf\xe8", "中".encode()]
    model = load(binary(words) if as_binary else b"".join(word + b" 1 2\n" for word in words))
    assert len(set(model.words)) == 3 and "中" in model and "2 words are not valid UTF-8" in model.report.notes[0]
    model.save(tmp_path / "again.txt", format="glove")
    assert [line.split()[0] for line in (tmp_path / "again.txt").read_bytes().splitlines()] == words


def test_a_gbk_file(load, sanguo):
    words = list(dict.fromkeys(lx.tokenizer("words").words(lx.read_text(sanguo)[:2000])))
    model = load("".join(f"{word} 1 2\n" for word in words).encode("gb18030"))
    assert model.words == words and model.report.encodings == {"gb18030": 1}
    assert load("孔明 1 2\n".encode("gbk"), encoding="gbk").words == ["孔明"]


def test_a_few_words_in_another_encoding_are_read_or_refused(load):
    words = ["the", "naïve", "café", "Zürich"]
    assert load("".join(f"{word} 1 2\n" for word in words).encode("cp1252")).words == words
    assert load("孔明 1 2\n曹操 3 4\n".encode("big5")).words == ["孔明", "曹操"]
    with pytest.raises(lx.InputError, match="`encoding`"):
        load("孔明 1 2\n".encode("gbk"))
    assert "1 words are not valid" in load(b"a 1 2\n" + "孔明".encode()[:-1] + b" 3 4\n").report.notes[0]


def test_of_a_repeated_word_the_first_wins(load):
    model = load("4 1\na 1\nb 2\na 3\nc 4\n")
    assert (model.words, model.vectors.ravel().tolist(), model.report.repeated_words) == (["a", "b", "c"], [1, 2, 4], 1)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ROWS + "short 1 2\nmore 1 2 3\n", r"line 4 \(the word 'short'\): expected a word and 3 numbers"),
        ("4 3\r\n" + ROWS + "bad 1 nan 3\n", "line 5 .*'nan' stands where"),
        (ROWS + "\nbad 1 2 1e99\n", "line 5 .*'1e99'"),
        (ROWS + "bad 1 2,5 3\n", "'2,5'"),
        ("a 1 2\n" * 300_000 + "b 1\n", "line 300,001"),
        ("9 3\n" + ROWS, "says 9 words, but 3 follow"),
        ("2 3\n" + ROWS, "says 2 words, but 3 follow"),
        ("3 4\n" + ROWS, "line 2 .*4 numbers"),
        ("999999999999 300\n", "999,999,999,999 words"),
        ("1 999999999999\na 1\n", "from 1 to 65,536"),
        (binary()[:-5], "byte 40: .*cut short"),
        (binary(count=10**12), "more than the file's"),
        (gzip.compress(binary(count=10**12)), "but 3 follow"),
        (binary(vectors=VECTORS * np.float32([1, np.nan, 1])), "byte 8: .*NaN"),
        (pickle.dumps({"vectors": 1}), "save_word2vec_format"),
        ("", "is empty"),
        ("just some prose\n", "not a model"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_says_where(content, message, load):
    with pytest.raises(lx.InputError, match=message):
        load(content)


def test_a_limit_stops_before_later_damage(load, topic_loom):
    assert load("9 3\n" + ROWS + "bad", limit=3).words == WORDS
    assert load(binary()[:-5], limit=2).words == WORDS[:2]
    assert lx.load(topic_loom, limit=4).words == lx.load(topic_loom).words[:4]


@given(st.lists(st.floats(-1e15, 1e15), min_size=2, max_size=9), st.sampled_from(["r", ".6f", ".3e", ".25f", "g"]))
def test_numbers_are_parsed_as_python_parses_them(tmp_path_factory, numbers, style):
    fields = [repr(number) if style == "r" else format(number, style) for number in numbers]
    path = tmp_path_factory.getbasetemp() / "numbers"
    path.write_text(f"word {' '.join(fields)}\n")
    assert np.array_equal(lx.load(path)["word"], np.float32([float(field) for field in fields]))


_SPLICES = [
    b" ",
    b"\n",
    b"\r",
    b"\t",
    b"-",
    b"e",
    b".",
    b"9" * 12,
    b"\0",
    b"\xff",
    b"nan",
    struct.pack("<f", 3e38),
    b"",
]


@pytest.mark.kernel
@given(
    st.sampled_from(
        [ROWS.encode(), b"3 3\n" + ROWS.encode(), binary(), ROWS.encode("utf-16"), gzip.compress(binary())]
    ),
    st.data(),
)
def test_any_input_gives_a_model_or_our_error(tmp_path_factory, content, data):
    for _ in range(data.draw(st.integers(1, 4))):
        at = data.draw(st.integers(0, len(content)))
        splice = data.draw(st.sampled_from(_SPLICES) | st.binary(max_size=5))
        content = content[:at] + splice + content[at + data.draw(st.sampled_from([0, 1, 4, 999])) :]
    path = tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(content)
    try:
        assert np.isfinite(lx.load(path).vectors).all()
    except lx.LexiloomError as error:
        assert str(error)


@pytest.mark.parametrize("start", [b"a 1\n", b"9 9\n\0"])
def test_an_endless_line_is_refused_in_bounded_memory(start, load):
    content = gzip.compress(start + b"x" * 100_000_000, 1)
    load(ROWS)
    tracemalloc.start()
    with pytest.raises(lx.InputError):
        load(content)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 40_000_000


@pytest.mark.parametrize("format", ["word2vec", "word2vec-binary", "glove"])
@pytest.mark.parametrize("suffix", ["", ".gz"])
@pytest.mark.filterwarnings("ignore::ResourceWarning")
@given(arrays.arrays(np.float32, (4, 5), elements=st.floats(-(2.0**40), 2.0**40, width=32)))
def test_gensim_and_we_read_exports_back_exactly(tmp_path_factory, format, suffix, vectors):
    words, path = ["the", "中文", "\u3000", "7"], tmp_path_factory.getbasetemp() / f"export{suffix}"
    lx.Model(words, vectors).save(path, format=format)
    oracle = KeyedVectors.load_word2vec_format(path, binary="binary" in format, no_header=format == "glove")
    assert oracle.index_to_key == lx.load(path).words == words
    assert np.array_equal(oracle.vectors, vectors) and np.array_equal(lx.load(path).vectors, vectors)


def test_the_projectors_files(tmp_path):
    lx.Model(["new york", "中"], [[1, 0.5], [2, 3]]).save(tmp_path / "v.tsv", format="projector")
    assert (tmp_path / "v.tsv").read_text() == "1\t0.5\n2\t3\n"
    assert (tmp_path / "v.metadata.tsv").read_text(encoding="utf-8") == "new york\n中\n"


@pytest.mark.parametrize(
    ("format", "word"),
    [("word2vec", "new york"), ("word2vec-binary", "new york"), ("glove", "a\nb"), ("projector", "a\tb")],
)
def test_a_word_that_a_format_cannot_hold_is_refused(format, word, tmp_path):
    with pytest.raises(lx.OutputError, match="cannot hold"):
        lx.Model(["a", word], np.eye(2)).save(tmp_path / "out", format=format)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "format"), [("a.vec", "word2vec"), ("a.bin", "word2vec-binary"), ("a.txt.gz", "word2vec"), ("a", "loom")]
)
def test_a_suffix_implies_the_format(name, format, topic_model, tmp_path):
    topic_model.save(tmp_path / name)
    assert lx.load(tmp_path / name).report.format == format


def test_convert_and_info(tmp_path):
    (tmp_path / "in.txt").write_text("a 1 2\nzero 0 0\nKing 3 4\na 5 6\n")
    facts = json.loads(run_cli("info", "in.txt", "--json", cwd=tmp_path).stdout)
    assert (facts["format"], facts["words"], facts["tokenizer"]) == (
        "glove",
        3,
        "words(traditional=False, compounds=False)",
    )
    assert "1 repeated" in facts["notes"][1] and "zeros: 1, such as 'zero'" in facts["odd"][0]
    run_cli("convert", "in.txt", "out", "--to", "word2vec-binary", "--limit", 2, cwd=tmp_path)
    assert KeyedVectors.load_word2vec_format(tmp_path / "out", binary=True).index_to_key == ["a", "zero"]
    run_cli("convert", "-", "out.loom", "--tokenizer", "char", stdin=b"a 1 2\n", cwd=tmp_path)
    assert lx.load(tmp_path / "out.loom").tokenizer.spec == "char"
    assert "also an input" in run_cli("convert", "in.txt", "in.txt", cwd=tmp_path).stderr


@pytest.mark.parametrize("name", ["v.tsv", "v.tsv.gz"])
@given(arrays.arrays(np.float32, st.tuples(st.just(3), st.integers(1, 4)), elements=st.sampled_from([0, 2, 3, -0.5])))
def test_the_projectors_files_read_back(tmp_path_factory, name, vectors):
    words, path = ["new york", "7", "中"], tmp_path_factory.getbasetemp() / name
    lx.Model(words, vectors).save(path)
    model = lx.load(path)
    assert (model.words, model.report.format) == (words, "projector") and np.array_equal(model.vectors, vectors)
    assert lx.load(path, limit=2).words == words[:2]


def test_the_projectors_words_must_fit_its_rows(load, tmp_path):
    (tmp_path / "v.metadata.tsv").write_text("word\tcount\na\t5\nb\t3\n")
    assert load("0.5\t1\n2\t3\n", "v.tsv").words == ["a", "b"]
    for rows, message in [("0.5\t1\n", "has 1 rows"), ("0.5\t1\n" * 3, "more rows"), ("0.5\t1\n1\t2\t3\n", "line 2")]:
        with pytest.raises(lx.InputError, match=message):
            load(rows, "v.tsv")


@pytest.mark.parametrize(
    "rows", ["0.1\t0.2\t0.3\n-4\t5\t6\n", "1\t2\t3\n4\t5\t6\n", "1.0e-01 2.0e+00\n3.0e+00 4.0e+00\n"]
)
def test_numbers_without_words_are_refused(rows, load):
    with pytest.raises(lx.InputError, match=r"no words\. Put the words in .*v\.metadata\.tsv"):
        load(rows, "v.tsv")


@pytest.mark.parametrize("header", ["", "2 2\n"])
@pytest.mark.parametrize("separator", [" ", "\t"])
def test_ids_may_be_the_words(header, separator, load):
    assert load(f"{header}17 0.5 1\n4 2 -0.25\n".replace(" ", separator)).words == ["17", "4"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("2 2\na 0.1 0.2 0.3\nb 0.4 0.5 0.6\n", 2),
        ("2 2\na 1 0.2 0.3\nb 4 0.5 0.6\n", 2),
        ("3 2\r\na 1 2\r\n\r\nb 3 4 5\r\nc 6 7\r\n", 4),
        ("a\t0.1\t0.2\nb\t0.3\t0.4\nc\t0.5\t0.6\t0.7\n", 3),
        ("a 0.1 0.2\nb 0.3 0.4 c 0.5 0.6\nd 0.7 0.8\n", 2),
    ],
)
def test_a_number_too_many_never_joins_the_word(content, line, load):
    with pytest.raises(lx.InputError, match=f"line {line}: the row has more than the 2 numbers"):
        load(content)


@pytest.mark.parametrize(
    ("words", "separator"),
    [(["a", "windows 7", "b"], " "), (["new york", "web 2.0", "b"], " "), (["web 2.0", "item 1", "item 2"], "\t")],
)
def test_a_word_may_hold_a_number(words, separator, load):
    assert load("3 2\n" + "".join(f"{word}{separator}0.5 1\n" for word in words)).words == words


@pytest.mark.parametrize("limit", [None, 20])
@pytest.mark.parametrize("name", ["v.vec.zst", "v.bin.zst", "v.vec.gz", "v.bin.gz", "v.vec.xz", "v.vec.bz2"])
def test_a_damaged_compressed_file_never_gives_other_numbers(name, limit, load, tmp_path):
    model = lx.Model([f"w{number}" for number in range(20)], np.random.default_rng(0).normal(size=(20, 4)))
    model.save(tmp_path / name)
    whole, refused = (tmp_path / name).read_bytes(), 0
    for at in range(0, len(whole), 7):
        try:
            damaged = load(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], name, limit=limit)
        except lx.InputError:
            refused += 1
        else:
            assert damaged.words == model.words and np.array_equal(damaged.vectors, model.vectors)
    assert refused > len(whole) // 8


def test_a_checksum_is_checked_although_the_limit_ends_the_reading(load):
    packed = gzip.compress(b"".join(b"w%d 1 2\n" % number for number in range(300_000)), 1)
    with pytest.raises(lx.InputError, match=r"damaged|CRC"):
        load(packed[:-8] + bytes(4) + packed[-4:], limit=5)


def test_a_name_that_no_model_can_be_saved_under_is_known_at_once(registered):
    registered(lx.FormatSpec("readable", "", lambda head: False, lambda file: None, None, (".ro",)))
    for name, format in [("m.loom.zst", None), ("m.gz", "loom"), ("m.ro", None), ("m", "readable"), ("m", "nothing")]:
        with pytest.raises(lx.LexiloomError, match=r"compressed|not written|no format"):
            check_format(name, format)
    for name in ["m.loom", "m", "m.vec.zst", "m.bin"]:
        check_format(name)


def test_a_damaged_cell_does_not_turn_the_projectors_numbers_into_words(load, tmp_path):
    (tmp_path / "v.metadata.tsv").write_text("\n".join("abcdef"))
    with pytest.raises(lx.InputError, match="line 1: 'n/a' stands where"):
        load("n/a\t0.5\n" + "0.25\t0.5\n" * 5, "v.tsv")


def test_a_sorted_vocabulary_may_start_with_numbers(load):
    words = [f"0.{number}" for number in range(50)] + [f"w{number}" for number in range(200)]
    assert load("".join(f"{word} 0.5 1\n" for word in words)).words == words


@pytest.mark.parametrize("phrase", ["new day", "纽 约", "new york", "a b"])
def test_a_phrase_that_gensim_wrote_in_binary_is_refused(phrase, tmp_path):
    keyed = KeyedVectors(50)
    keyed.add_vectors([phrase, "next", "last"], np.random.default_rng(0).normal(size=(3, 50)))
    keyed.save_word2vec_format(tmp_path / "v.bin", binary=True)
    with pytest.raises(lx.InputError, match="a space"):
        lx.load(tmp_path / "v.bin")
