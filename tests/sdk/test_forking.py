"""A child that is forked while another thread is inside lexiloom does not hang."""

import os
import threading

import pytest

from lexiloom.kernels.caching import cached_property
from tests.support import run_python

WHILE_A_KERNEL_LOADS = """
import os, signal, threading, time
import lexiloom as lx
from numba.core.compiler_lock import global_compiler_lock

tokenizer, inside = lx.tokenizer("whitespace"), threading.Event()
lx.TokenBatch  # Imports the kernels, and loads none of them.

def load_slowly():
    with global_compiler_lock:
        inside.set()
        time.sleep(0.3)

threading.Thread(target=load_slowly).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(60)
    print(tokenizer.words_batch(["a b"]), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_loads_a_kernel():
    done = run_python("-c", WHILE_A_KERNEL_LOADS)
    assert done.stdout == "[['a', 'b']]\n", done.stderr


def test_a_cached_property_holds_no_lock_while_it_computes():
    both_inside = threading.Barrier(2, timeout=20)

    class Lazy:
        @cached_property
        def value(self):
            both_inside.wait()
            return object()

    lazy, seen = Lazy(), []
    other = threading.Thread(target=lambda: seen.append(lazy.value))
    other.start()
    value = lazy.value
    other.join()
    assert seen == [value] and lazy.value is value
