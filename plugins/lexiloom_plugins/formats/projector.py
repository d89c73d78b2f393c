"""Reading the projector's pair of files: rows of numbers in one, and their words in NAME.metadata.tsv."""

import codecs
from pathlib import Path

import lexiloom as lx
from lexiloom_plugins.formats.layout import as_utf8, has_id_column, layout_of, metadata_path
from lexiloom_plugins.formats.text import parsed_blocks, read_with_words


def read(file: lx.VectorFile) -> lx.Model:
    layout, metadata = layout_of(file.head), metadata_path(Path(file.name).expanduser())
    if not metadata.is_file():
        if has_id_column(file.head):
            return read_with_words(file, layout._replace(format="glove", dim=layout.dim - 1))
        raise lx.InputError(
            f"{file.name} holds numbers but no words. Put the words in {metadata}, one on each line. If the first"
            f' column holds the words, start the file with the line "N {layout.dim - 1}", where N is their number.'
        )
    words = _words(metadata)
    for block in parsed_blocks(file, layout, has_words=False):
        if len(file) + len(block.vectors) > len(words):
            raise lx.InputError(f"{file.name} has more rows than the {len(words):,} words in {metadata}.")
        file.add(words[len(file) : len(file) + len(block.vectors)], block.vectors)
    if file.wanted and len(file) < len(words):
        raise lx.InputError(f"{file.name} has {len(file):,} rows, but {metadata} has {len(words):,} words.")
    return file.model()


def _words(metadata: Path) -> list[bytes]:
    """As the projector reads them: blank lines are skipped, and a file of several columns has a header."""
    text = as_utf8(metadata.read_bytes()).removeprefix(codecs.BOM_UTF8)
    lines = [line for line in text.splitlines() if line.strip()]
    if lines and b"\t" in lines[0].strip():
        lines = lines[1:]
    return [line.partition(b"\t")[0] for line in lines]
