"""Time and peak memory of a whole Python process. Needs Linux or macOS."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.common import ROOT

# What the `sapwood` script runs.
COMMAND = ("-c", "import sys; from sapwood.cli.main import main; sys.exit(main())")
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
# As after `pip install`. Without cached bytecode, imports alone take seconds.
_WITH_BYTECODE = {"PYTHONDONTWRITEBYTECODE": ""}


class Usage(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    output: str
    """Both stdout and stderr."""


def python(arguments: Sequence[str], **environment: str) -> Usage:
    """Run Python to its end in the checkout, and exit with its output if it fails."""
    with tempfile.TemporaryFile("w+", encoding="utf-8") as log:
        started = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, *arguments],
            stdout=log,
            stderr=log,
            cwd=ROOT,
            env=os.environ | _WITH_BYTECODE | environment,
        ) as child:
            _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        log.seek(0)
        output = log.read()
    if status:
        raise SystemExit(f"python {' '.join(arguments)} failed:\n{output}")
    megabytes = usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e6
    return Usage(wall, usage.ru_utime + usage.ru_stime, megabytes, output)
