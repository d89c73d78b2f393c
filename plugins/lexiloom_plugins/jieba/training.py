"""`train words` and `train jieba`: fitting the stage, where it stands in a pipeline, to a sample of the corpus."""

from collections.abc import Sequence

import lexiloom as lx
from lexiloom_plugins.jieba import DictionaryOptions, FittingOptions, WordsOptions
from lexiloom_plugins.jieba.dictionary import Dictionary
from lexiloom_plugins.jieba.discovery import WordFinder
from lexiloom_plugins.jieba.found_words import FOUND_DICTIONARY, as_resources
from lexiloom_plugins.jieba.scripts import fold, mixes_scripts
from lexiloom_plugins.jieba.tokenizers import stage_dictionary
from lexiloom_plugins.jieba.user_words import Entry, read_entries, read_main_dictionary


def train(name: str, source: lx.Source, fitting: FittingOptions) -> lx.Tokenizer:
    """The source's pipeline with its stage `name` fitted. If it has no such stage, one is added at the end."""
    stages = list(source.tokenizer.stages if source.tokenizer else ())
    if all(stage.name != name for stage in stages):
        stages += lx.tokenizer(name, plugins=source.plugins).stages
    place = [stage.name for stage in stages].index(name)
    before, stage, after = stages[:place], stages[place], stages[place + 1 :]

    options = source.plugins.stage(name).options.parse(stage.options, name)
    assert isinstance(options, DictionaryOptions)
    own_files = [path for path in options.user_dict if path != FOUND_DICTIONARY]  # An earlier fit is replaced.
    options = options.replace(user_dict=(*own_files, *fitting.user_dict))
    resources = lx.Resources(earlier=before)
    resources.contents.update(stage.resources)
    listed, main = read_entries(options, resources), read_main_dictionary(options, resources)

    texts = _sample(source, fitting.sample_size, resources)
    if fitting.one_script and mixes_scripts(texts.codes):
        before[:0] = lx.tokenizer(f"simplified | {name}", plugins=source.plugins).stages[:1]
        texts = lx.TextBatch([fold(texts.text)])  # Nearly what that filter gives, and several times as fast.
        listed = [entry._replace(word=fold(entry.word)) for entry in listed]
    spelling, overridden = texts.text, {entry.word for entry in listed}
    if isinstance(options, WordsOptions) and options.traditional:
        texts = lx.TextBatch([fold(spelling)])

    def dictionary_with(entries: Sequence[Entry]) -> Dictionary:
        return stage_dictionary(options, [*entries, *listed], main)

    found = WordFinder(texts, spelling, dictionary_with, options.hmm, fitting).find()
    files = resources.contents | as_resources([entry for entry in found if entry.word not in overridden])
    settings = options.replace(user_dict=(FOUND_DICTIONARY, *options.user_dict)).to_dict()
    fitted = source.with_tokenizer(lx.Tokenizer(before)).followed_by(name, settings, files)
    return lx.Tokenizer([*fitted.stages, *after])


def _sample(source: lx.Source, size: int, resources: lx.Resources) -> lx.TextBatch:
    """The text as it reaches the stage. A repeated line counts once, or boilerplate would pass for words."""
    lines = list(dict.fromkeys(source.sample(size)))
    if not lines:
        raise lx.TrainingError("The corpus has no text.")
    tokens = resources.tokenize(lines)
    text = "\n".join(map(resources.rewrite, lines) if tokens is None else tokens.words())
    return lx.TextBatch([text[:size]])
