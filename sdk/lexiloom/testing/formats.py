"""The contract of a vector-file format."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.testing.base import Contract, awkward_text, check

_NOT_VECTORS = {
    "prose": b"This is only prose.\nIt has no vectors.\n",
    "Chinese prose": "这只是一段文字。\n里面没有向量。\n".encode(),
    "a PNG image": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)),
}


class FormatContract(Contract):
    """`spec` is the format's name. `tolerance` is how much a number may change in it."""

    tolerance = 0.0

    def make(self, words: list[str]) -> lx.Model:
        """A model that the format can hold."""
        return lx.Model(words, np.random.default_rng(0).normal(size=(len(words), 5)))

    def test_words_come_back_or_are_refused(self, tmp_path: Path) -> None:
        def test(words: list[str]) -> None:
            model = self.make(list(dict.fromkeys(["the", "中文", *words])))
            path.write_bytes(b"earlier")
            try:
                model.save(path, format=self.name)
            except lx.OutputError:
                check(words, "It refuses ordinary words.")
                check(path.read_bytes() == b"earlier", "A refusal spoilt the earlier file. Use lx.open_output.")
                return
            if lx.registry().format(self.name).read:
                loaded = lx.load(path)
                check(loaded.report.format == self.name, f"Its file was taken for {loaded.report.format}.")
                advice = f"{model.words} came back as {loaded.words}. Escape them, or see lx.encode_words."
                check(loaded.words == model.words, advice)
                check(
                    np.abs(loaded.vectors - model.vectors).max() <= self.tolerance,
                    "The numbers changed; see `tolerance`.",
                )

        path = self._written(tmp_path)
        self.for_all(st.lists(awkward_text, max_size=4), test)

    def test_a_limit_reads_the_first_words(self, tmp_path: Path) -> None:
        check(lx.load(self._readable(tmp_path), limit=2).words == ["a", "b"], "Stop reading when `file.wanted` is 0.")

    def test_damage_is_a_clear_error(self, tmp_path: Path) -> None:
        def test(change: tuple[int, int, bytes]) -> None:
            at, removed, inserted = change
            path.write_bytes(whole[:at] + inserted + whole[at + removed :])
            try:
                with suppress(lx.LexiloomError):
                    lx.load(path).similar("a")
            except Exception as error:
                raise AssertionError(f"A damaged file gave {error!r}. Raise lx.InputError, with the place.") from error

        path = self._readable(tmp_path)
        whole = path.read_bytes()
        self.for_all(
            st.tuples(st.integers(0, len(whole)), st.sampled_from([0, 1, 5, len(whole)]), st.binary(max_size=4)), test
        )

    def test_it_leaves_other_files_alone(self, tmp_path: Path) -> None:
        recognise = lx.registry().format(self.name).recognise
        if recognise is None:
            pytest.skip("The format cannot be read.")
        others = dict(_NOT_VECTORS)
        for name in ("word2vec", "word2vec-binary", "glove", "projector"):
            if name != self.name and name in lx.registry().specs(lx.FormatSpec):
                FormatContract.make(self, ["a", "b", "c", "d"]).save(tmp_path / name, format=name)
                others[f"a {name} file"] = (tmp_path / name).read_bytes()
        claimed = [kind for kind, head in others.items() if recognise(head)]
        check(not claimed, f"It claims {', '.join(claimed)}. Make `recognise` stricter.")

    def _written(self, folder: Path) -> Path:
        if not lx.registry().format(self.name).write:
            pytest.skip("The format cannot be written.")
        self.make(["a", "b", "c", "d"]).save(folder / "vectors", format=self.name)
        return folder / "vectors"

    def _readable(self, folder: Path) -> Path:
        if not lx.registry().format(self.name).read:
            pytest.skip("The format cannot be read.")
        return self._written(folder)
