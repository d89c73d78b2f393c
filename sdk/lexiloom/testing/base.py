"""What all the contracts share."""

import itertools
import random
import subprocess
import sys
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import entry_points
from typing import Any

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import lexiloom as lx

_AWKWARD = [
    *"中国人民的一是乾隆漢語𠮷〇，。！“”·  \t\n\r\0\u3000\ufeff\u2028\u200d\u0301\u0323",
    *"aBeİΣßﬁ㍿…１９ｶﾞ각각3.,'_-+%👨👩🏽🇨🇳\ufe0fक्षि",
    *["\r\n", "T恤", "北京大学", "New York", "3.14", "C++", "[SEP]"],
]
awkward_text = st.one_of(st.lists(st.sampled_from(_AWKWARD), max_size=30).map("".join), st.text(max_size=30))
"""A hypothesis strategy for the text that breaks tokenizers."""

TOPICS = [["cat", "dog", "horse", "sheep"], ["red", "green", "blue", "yellow"], ["北京", "上海", "广州", "深圳"]]
_HEAVY = [
    "gensim",
    "jax",
    "jieba",
    "numba",
    "pandas",
    "scipy",
    "sklearn",
    "spacy",
    "tensorflow",
    "torch",
    "transformers",
]


def sample_lines(count: int = 600) -> list[str]:
    """Each line draws on one topic."""
    generator = random.Random(0)
    return [" ".join(generator.choices(generator.choice(TOPICS), k=generator.randint(3, 9))) for _ in range(count)]


def check(holds: object, advice: str) -> None:
    __tracebackhide__ = True
    if not holds:
        raise AssertionError(advice)


@contextmanager
def raising(error: type[Exception], advice: str) -> Iterator[None]:
    try:
        yield
    except error:
        return
    raise AssertionError(advice)


class Contract:
    spec: str
    """The plugin's name, with any options that it needs."""
    examples = 50

    @property
    def name(self) -> str:
        return self.spec.partition("(")[0].strip()

    def test_its_import_is_light(self) -> None:
        plugin = lx.registry().plugin_of(lx.registry().named(self.name)[0])
        modules = [entry.module for entry in entry_points(group="lexiloom", name=plugin.name)]
        if not plugin.package or not modules:
            pytest.skip("It is not installed as a package.")
        code = f"import sys, lexiloom, {modules[0]} as m; lexiloom.Registry().register(m, 'm'); print(*sys.modules)"
        loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
        heavy = sorted(set(_HEAVY) & set(loaded))
        check(not heavy, f"Every command imports {modules[0]}, and so {heavy}. Import those inside the factories.")

    def test_its_options_have_help(self) -> None:
        sets = [options for spec in lx.registry().named(self.name) for options in spec.option_sets().values()]
        silent = [field.name for options in sets for field in options.fields() if not field.help]
        check(not silent, f'Flags and forms have no help for {silent}. Annotate each with lx.option("...").')

    def for_all(self, strategy: st.SearchStrategy[Any], test: Callable[[Any], None]) -> None:
        @settings(
            max_examples=self.examples,
            derandomize=True,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
            report_multiple_bugs=False,
        )
        @given(strategy)
        def run(value: Any) -> None:
            test(value)

        run()

    def check_threads(
        self, work: Callable[[list[str]], Any], same: Callable[[Any, Any], object] = np.array_equal
    ) -> None:
        batches = [sample_lines(160)[start::8] for start in range(8)]
        alone, interval = list(map(work, batches)), sys.getswitchinterval()
        sys.setswitchinterval(1e-6)  # So that a race shows in a short test.
        try:
            with ThreadPoolExecutor(4) as pool:
                together = list(pool.map(work, batches * 3))
        finally:
            sys.setswitchinterval(interval)
        check(
            all(map(same, together, alone * 3, strict=True)),
            "Threads disturb each other. Keep what a call changes in its locals.",
        )

    def check_cancel(self, work: Callable[[], object], sdk_stages: Collection[str] = ()) -> None:
        """Cancel `work` in each stage of its progress. It must have one besides `sdk_stages`."""
        events: list[lx.Progress] = []
        with lx.watch(events.append):
            work()
        stages = Counter(event.stage for event in events if not event.first_run and event.stage not in sdk_stages)
        check(stages, "It reports no progress, so it cannot be cancelled. Call lx.advance in long work.")
        for stage, count in stages.items():
            # The SDK may open a stage that the plugin continues, so the second event is tried too.
            for skipped in range(min(count, 2)):
                cancel = _CancelOnce(stage, skipped)
                with suppress(lx.Cancelled), lx.watch(cancel.on_progress, cancel):
                    work()
                    advice = f"It ran on after being cancelled in {stage!r}. Let lx.Cancelled from lx.advance pass."
                    check(not cancel.delivered, advice)


class _CancelOnce(threading.Event):
    """Makes exactly one call of `lx.advance` raise.

    With an event that stayed set, the SDK's next call would raise too, and hide that the plugin swallowed the first.
    """

    def __init__(self, stage: str, skipped: int) -> None:
        super().__init__()
        self.delivered = False
        self._stage, self._skipped = stage, skipped
        self._seen = itertools.count()
        self._thread: int | None = None

    def on_progress(self, event: lx.Progress) -> None:
        if event.stage == self._stage and next(self._seen) == self._skipped:
            self._thread = threading.get_ident()

    def is_set(self) -> bool:
        if self.delivered or self._thread != threading.get_ident():
            return False
        self.delivered = True
        return True
