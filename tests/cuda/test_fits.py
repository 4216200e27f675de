"""`device="cuda"` from end to end. All but the refusals need a real GPU."""

import os
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.workload import friedman
from sapwood import SymbolicClassifier, SymbolicRegressor
from sapwood.kernels.cuda.card import GpuError, as_large_as_fits

X, NOISY = friedman(1500, 5)


def fit(y=NOISY, **options):
    settings = {"device": "cuda", "random_state": 0, "max_evaluations": 3e6}
    return SymbolicRegressor(**settings | options).fit(X, y)


def test_without_a_gpu_there_is_one_clear_error():
    script = "import sapwood; sapwood.SymbolicRegressor(device='cuda').fit([[1], [2]], [1, 2])"
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": "", "NUMBA_ENABLE_CUDASIM": "0"}
    run = subprocess.run([sys.executable, "-c", script], env=hidden, capture_output=True, text=True)
    last = run.stderr.splitlines()[-1]
    assert "GpuError" in last and "numba-cuda[cu13]" in last


@pytest.mark.parametrize(
    ("options", "words"),
    [({"device": "gpu"}, "cpu or cuda"), ({"algorithm": "gp"}, "Only the algorithm terms")],
)
def test_what_cannot_run_on_a_gpu_is_refused(options, words):
    with pytest.raises(ValueError, match=words):
        fit(**options)


def test_a_size_is_halved_until_it_fits_and_other_errors_pass():
    def make(size):
        if size > 100:
            raise RuntimeError("CUDA_ERROR_OUT_OF_MEMORY")
        return 1 // (size - 7) or size

    assert as_large_as_fits(make, 1000, 10) == 62
    with pytest.raises(GpuError, match="too little free memory"):
        as_large_as_fits(make, 1000, 200)
    with pytest.raises(ZeroDivisionError):
        as_large_as_fits(make, 7, 1)


def test_a_law_is_found(real_card):
    y = np.exp(-X[:, 0] * X[:, 1]) / (1 + X[:, 2] ** 2)
    np.testing.assert_allclose(fit(y, max_evaluations=None).predict(X), y, rtol=1e-9)


def test_a_users_operator_is_screened(real_card):
    def bump(a):
        return 1 / (1 + a * a * a * a)

    y = X[:, 0] * bump(X[:, 1] + X[:, 2])
    model = fit(y, operators=["+", "*", bump], max_evaluations=None)
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-9)


def test_a_likelihood_is_screened(real_card):
    labels = X[:, 0] * X[:, 1] > X[:, 2] ** 2
    model = SymbolicClassifier(device="cuda", random_state=0, max_evaluations=5e6).fit(X, labels)
    assert model.score(X, labels) > 0.98


def test_one_seed_gives_one_result_on_any_threads_and_in_little_memory(real_card, cuda):
    front = fit(n_jobs=1).front_
    assert fit(n_jobs=4).front_ == front != fit(device="cpu", max_evaluations=2e5).front_
    context = cuda.current_context()
    context.deallocations.clear()
    hog = cuda.device_array(context.get_memory_info().free - 2**26, np.uint8)
    assert fit(n_jobs=4).front_ == front
    del hog
    context.deallocations.clear()
