"""A child that is forked while another thread is inside lexiloom does not hang."""

import os

import pytest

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
