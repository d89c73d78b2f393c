import json
import logging
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import lexiloom as lx
from lexiloom.analysis.figures import fonts
from lexiloom.analysis.figures.labels import place_labels
from tests.support import TOPICS, run_cli, run_python

ANIMALS, COLOURS, CITIES = TOPICS


def svg_texts(path):
    return [node.text for node in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")]


@pytest.fixture
def system_fonts(monkeypatch):
    """The list of installed fonts, which starts empty whatever this machine has."""
    installed = []
    monkeypatch.setattr(fonts, "findSystemFonts", lambda: installed)
    return installed


@pytest.fixture(scope="module")
def cjk_font(tmp_path_factory):
    """A font that draws the cities' characters as triangles."""
    names = {ord(character): f"u{ord(character):X}" for character in "".join(CITIES) + "<U+1F60>"}
    pen = TTGlyphPen(None)
    pen.moveTo((50, 0)), pen.lineTo((500, 800)), pen.lineTo((950, 0)), pen.closePath()
    glyphs = dict.fromkeys([".notdef", *names.values()], pen.glyph())
    builder = FontBuilder(1000)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(names)
    builder.setupGlyf(glyphs)
    builder.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 50)))
    builder.setupHorizontalHeader(ascent=850, descent=-150)
    builder.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    builder.setupOS2(sTypoAscender=850, sTypoDescender=-150)
    builder.setupPost()
    builder.save(path := tmp_path_factory.mktemp("font") / "triangles.ttf")
    return str(path)


def test_labels_stay_text(tmp_path, system_fonts):
    words = ["孔明", "<script>alert(1)</script>", 'a&b"', "$x^$", r"\frac", "_a", "\x1b", "\ud800"]
    drawn = lx.plot(lx.Model(words, np.eye(8)), words, tmp_path / "map.svg", groups=["$g^$"] * 8)
    assert svg_texts(tmp_path / "map.svg")[:8] == [*words[:6], "\\x1b", "\\ud800"]
    assert "$g^$" in svg_texts(tmp_path / "map.svg")
    drawn.save(tmp_path / "map.html")
    page = (tmp_path / "map.html").read_text(encoding="utf-8")
    assert "孔明" in page and "<script" not in page and 'href="http' not in page


def test_no_label_covers_another_as_matplotlib_measures_them(monkeypatch, tmp_path):
    boxes = []

    def measure(figure, *_, **__):
        renderer = FigureCanvasAgg(figure).get_renderer()
        boxes.extend(text.get_window_extent(renderer) for text in figure.axes[0].texts)
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())

    monkeypatch.setattr(Figure, "savefig", measure)
    words = [f"{'Wjm'[number % 3] * (1 + number % 9)}{number}" for number in range(120)]
    crowded = np.random.default_rng(0).normal(size=(120, 4)) * 0.02 + np.eye(4)[np.arange(120) % 3]
    lx.plot(lx.Model(words, crowded), words, tmp_path / "m.png", groups=[f"group {n % 20}" for n in range(120)])
    assert len(boxes) > 142 and not any(one.fully_overlaps(other) for one, other in combinations(boxes, 2))


def test_labels_on_one_spot_all_get_room():
    boxes = np.array(place_labels([(100, 0)] * 400, [(30, 10), (250, 10)] * 200, 3, 200))
    shared = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(boxes[:, None, :2], boxes[:, :2])
    assert np.count_nonzero(shared.clip(0).prod(axis=2)) == len(boxes)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("suffix", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_chinese_needs_a_font_and_finds_a_new_one(suffix, start, topic_model, system_fonts, cjk_font, tmp_path):
    path = tmp_path / f"map.{suffix}"
    with pytest.raises(lx.OutputError, match=r"can draw '北京'.*fonts-noto-cjk"):
        lx.plot(topic_model, CITIES + ANIMALS, path)
    assert not list(tmp_path.iterdir())
    system_fonts.append(cjk_font)
    lx.plot(topic_model, CITIES + ANIMALS, path, dpi=40)
    assert path.read_bytes().startswith(start)
    assert suffix == "png" or (b"+Triangles" in path.read_bytes() and b"/Type3" not in path.read_bytes())


@pytest.mark.filterwarnings("error")
def test_a_font_of_ones_own_and_a_character_that_none_has(system_fonts, cjk_font, tmp_path, caplog):
    model = lx.Model(["北京", "\U000f0000"], np.eye(2))
    with caplog.at_level(logging.WARNING):
        lx.plot(model, model.words, tmp_path / "map.png", font=cjk_font, dpi=40)
    assert "code points" in caplog.text
    for option, message in [({"font": "Squares"}, "no font or file"), ({"font": 3}, "family"), ({"dpi": 2}, "least")]:
        with pytest.raises(lx.OptionError, match=message):
            lx.plot(model, model.words, tmp_path / "map.png", **option)


def test_a_label_that_no_one_font_has_keeps_its_chinese(system_fonts, cjk_font):
    system_fonts.append(cjk_font)
    [(text, font)], undrawn = fonts.fonts_for(["😀京"], fonts.first_choice(None))
    assert (text, font.family, undrawn) == ("<U+1F600>京", "Triangles", ["😀"])


@pytest.mark.parametrize("call", [lx.plot, lx.word_map, lx.over_words, lambda path, words: lx.senses(path, "a", words)])
def test_a_path_in_place_of_a_model_is_explained(call):
    with pytest.raises(lx.InputError, match=r"Open one with lx\.embedder"):
        call("model.loom", ["a b", "a c"])


def test_the_users_settings_neither_change_nor_count(topic_model, tmp_path):
    lx.plot(topic_model, ANIMALS, tmp_path / "plain.svg")
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path", "savefig.bbox": "tight"}):
        before = dict(dict.items(matplotlib.rcParams))
        lx.plot(topic_model, ANIMALS, tmp_path / "styled.svg")
        assert dict(dict.items(matplotlib.rcParams)) == before
    assert (tmp_path / "plain.svg").read_bytes() == (tmp_path / "styled.svg").read_bytes()


def test_matplotlib_is_imported_only_to_draw_and_pyplot_never():
    program = (
        "import sys, lexiloom as lx; drawn = lx.plot(lx.Model(['a', 'b'], [[1, 0], [0, 1]]), ['a', 'b']);"
        "assert 'matplotlib' not in sys.modules; drawn._repr_svg_(); assert 'matplotlib.pyplot' not in sys.modules"
    )
    done = run_python("-c", program)
    assert done.returncode == 0, done.stderr


def test_groups_in_every_form_and_unknown_words(topic_model, tmp_path, caplog):
    words, names = ["cat", "zebra", "red", "dog"], ["animal", "animal", "colour", "animal"]
    (tmp_path / "w.csv").write_text("kind,word\n" + "".join(map("{},{}\n".format, names, words, strict=False)))
    by_group = {"animal": ["cat", "zebra", "dog"], "colour": ["red"]}
    for given, groups in [
        (by_group, None),
        (words, names),
        (words, dict(zip(words, names, strict=True))),
        (words, by_group),
        (tmp_path / "w.csv", "kind"),
    ]:
        drawn = lx.plot(topic_model, given, groups=groups, column="word" if groups == "kind" else None)
        assert {point.label: drawn.groups[point.group] for point in drawn} == {
            "cat": "animal",
            "dog": "animal",
            "red": "colour",
        }
        assert drawn.unknown == ["zebra"]
    assert "'zebra'" in caplog.text
    with pytest.raises(lx.InputError, match=r"'zebra'.*too few"):
        lx.plot(topic_model, ["cat", "zebra"])
    with pytest.raises(lx.InputError, match="two groups"):
        lx.plot(topic_model, {"a": ["cat", "dog"], "b": ["cat"]})
    with pytest.raises(lx.OptionError, match="a name for each"):
        lx.plot(topic_model, words, groups=["a"])


def test_the_caption_names_the_method_that_was_used(topic_model, tmp_path):
    from sklearn.decomposition import PCA

    kept = PCA(2).fit(lx.unit(topic_model.vectors)).explained_variance_ratio_
    drawn = lx.plot(topic_model, topic_model.words, tmp_path / "m.svg")
    assert drawn.caption.startswith("PCA of 15 word vectors (word2vec, 16") and f"{kept.sum():.0%}" in drawn.caption
    assert drawn.caption in " ".join(svg_texts(tmp_path / "m.svg"))
    assert lx.plot(topic_model, ANIMALS, method="tsne").caption.startswith("t-SNE")
    assert lx.plot(topic_model, ANIMALS[:3], method="tsne").caption.startswith("PCA")
    lx.plot(topic_model, ANIMALS, tmp_path / "m.svg", caption="图 1：" + "很长的标题，" * 20)
    lines = svg_texts(tmp_path / "m.svg")[len(ANIMALS) + 2 :]
    assert "".join(lines) == "图 1：" + "很长的标题，" * 20 and 40 < len(lines[0]) < 55 and lines[1][0] != "，"
    lx.plot(topic_model, ANIMALS, tmp_path / "m.svg", caption=False)
    assert len(svg_texts(tmp_path / "m.svg")) == len(ANIMALS) + 2


def test_the_plot_command_reads_a_file(topic_loom, tmp_path):
    (tmp_path / "w.txt").write_text("北京\r\n上海\r\n火星\r\ncat\r\n", encoding="utf-8-sig")
    done = run_cli("plot", topic_loom, "--words", "w.txt", "-o", "m.svg", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["unknown"] == ["火星"] and "火星" in done.stderr
    assert svg_texts(tmp_path / "m.svg")[:3] == ["北京", "上海", "cat"]


def test_a_notebook_shows_figures_and_tables(topic_model, system_fonts):
    chinese = lx.plot(topic_model, CITIES)
    assert "北京" in chinese._repr_svg_() and chinese._repr_png_() is None
    assert lx.plot(topic_model, COLOURS)._repr_png_().startswith(b"\x89PNG")
    markup = "<img src=x>\x1b"
    for shown in [
        lx.Model([markup], [[1]]),
        lx.tokenizer('whitespace | stopwords(words=["<img>"])'),
        lx.Score(markup, "F1", 0.5, 1, 2, {markup: lx.Score("", markup, None, 0, 1)}, {markup: 1}, (markup,)),
        lx.TextIndex(topic_model, [f"cat {markup}"], columns={markup: [markup]}),
    ]:
        tree = ElementTree.fromstring(f"<div>{shown._repr_html_()}</div>")
        assert not tree.findall(".//img") and "<img" in "".join(tree.itertext())
