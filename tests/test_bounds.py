"""Every test marked `kernel` runs again with numba's bounds checks, on a generic CPU with eight SIMD lanes."""

import re

from tests.support import ROOT, run_python


def test_kernels_pass_with_bounds_checks_and_eight_lanes(tmp_path):
    # Collecting the other modules would import their heavy libraries for nothing.
    modules = [path for path in sorted(ROOT.glob("tests/*/test_*.py")) if b"mark.kernel" in path.read_bytes()]
    assert modules
    settings = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = run_python("-m", "pytest", "-qx", "-m", "kernel", "-p", "no:cacheprovider", *modules, cwd=ROOT, **settings)
    assert done.returncode == 0, done.stdout[-3000:]
    assert re.search(r"\b\d+ passed", done.stdout), done.stdout[-3000:]
