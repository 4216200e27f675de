"""Judges that are kept exactly as they were given, so that all results stay comparable."""

import sys

from benchmarks import judge

sys.modules.setdefault("recovery", judge)  # The name by which they import the judge of recovery.
