"""The command that fills the cache of compiled code."""

import subprocess
import sys

from sapwood.cli.main import main

LATER_PROCESS = """
import numpy as np
from sapwood import SymbolicClassifier, SymbolicRegressor
from sapwood.kernels.jit import on_compile

X = np.random.default_rng(1).normal(size=(300, 4))
y = X[:, 0] * X[:, 1] + np.cos(X[:, 2])
with on_compile(lambda: print("compiling")):
    SymbolicRegressor(max_evaluations=100_000, random_state=0).fit(X, y).predict(X)
    SymbolicClassifier(max_evaluations=20_000, random_state=0).fit(X, y > 0).predict_proba(X)
print("done")
"""


def test_after_precompile_a_new_process_compiles_nothing(capsys):
    assert main(["precompile"]) == 0
    assert "Compiling the regressor." in capsys.readouterr().err
    later = subprocess.run([sys.executable, "-c", LATER_PROCESS], capture_output=True, text=True)
    assert later.stdout.split() == ["done"], later.stderr


def test_precompile_refuses_to_work_for_nothing_where_no_folder_can_be_written(capsys, monkeypatch):
    monkeypatch.setattr("sapwood.kernels.cache._is_writable", lambda folder: False)
    assert main(["precompile"]) == 1
    [message] = capsys.readouterr().err.splitlines()
    assert "NUMBA_CACHE_DIR" in message
