"""Install gensim, which the tests and benchmarks compare with: `python scripts/build_gensim.py`.

gensim 4.4 has no wheel for Python 3.14, and the C files in its source archive come from a Cython that is too old for
it. Without those files, its build translates them again.
"""

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PIP = [sys.executable, "-m", "pip", "--quiet"]
REQUIREMENT = "gensim>=4.4"


def main() -> None:
    subprocess.run([*PIP, "install", "cython", "setuptools"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([*PIP, "download", "--no-deps", "--no-build-isolation", "-d", folder, REQUIREMENT], check=True)
        [package] = Path(folder).iterdir()
        if package.suffix != ".whl":
            with tarfile.open(package) as archive:
                archive.extractall(folder)
            [package] = Path(folder).glob("*/")
            _mend(package)
        subprocess.run([*PIP, "install", "--no-build-isolation", package], check=True)


def _mend(source: Path) -> None:
    for cython_file in source.rglob("*.pyx"):
        for suffix in (".c", ".cpp"):
            cython_file.with_suffix(suffix).unlink(missing_ok=True)
    # The archive lacks the Cython file of one extension, a fuzzy search of strings that nothing here calls.
    setup = source / "setup.py"
    setup.write_text("".join(line for line in setup.read_text().splitlines(keepends=True) if "fastss" not in line))
    (source / "gensim/similarities/fastss.py").write_text("FastSS = editdist = None\n")


if __name__ == "__main__":
    main()
