"""Each run is a new process, on a little package of two files or on Sapwood's own routines."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import pytest
from joblib import cpu_count

from sapwood.kernels import cache
from sapwood.kernels.forms.charging import tempered_deviance
from sapwood.search.terms.climbing.climbs import run_round

HELPER = """
from sapwood.kernels.jit import helper
from little.constant import STEP

@helper
def step(x):
    return x + STEP
"""
KERNEL = """
from sapwood.kernels.jit import kernel
from . import (
    callee,
)

@kernel
def twice(x):
    return callee.step(callee.step(x))
"""
FROM_THREADS = """
from concurrent.futures import ThreadPoolExecutor
from sapwood.kernels.jit import on_compile
{setup}
compiled = []
with on_compile(lambda: compiled.append(1)), ThreadPoolExecutor(4) as pool:
    print(*set(pool.map(lambda _: {expression}, range(4))), "compiled" if compiled else "loaded")
"""
LITTLE = FROM_THREADS.format(setup="from little.entry import twice", expression="twice(1)")
EVALUATE = FROM_THREADS.format(
    setup="from sapwood.language.formula import Formula",
    expression="float(Formula.parse('2*cos(x0)')([[0.0]])[0])",
)


@pytest.fixture
def package(tmp_path):
    folder = tmp_path / "little"
    folder.mkdir()
    files = {"__init__": "", "constant": "STEP = 1", "callee": HELPER, "entry": KERNEL}
    for name, text in files.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def run(script, folder, **settings):
    environment = {key: value for key, value in os.environ.items() if key != "NUMBA_CACHE_DIR"}
    environment |= {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)), **settings}
    command = [sys.executable, "-B", "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert not done.stderr
    return done.stdout.strip()


def test_a_kernel_is_compiled_once_and_again_when_a_file_two_imports_away_changes(package):
    assert run(LITTLE, package.parent) == "3 compiled"
    (package / "unrelated.py").write_text("STEP = 5")
    assert run(LITTLE, package.parent) == "3 loaded"
    (package / "constant.py").write_text("STEP = 2")
    assert run(LITTLE, package.parent) == "5 compiled"


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME names the folder on Linux")
def test_a_read_only_install_uses_the_users_cache_folder_or_does_without(package):
    blocked = package / "__pycache__"
    blocked.write_text("a file in the folder's place stops even root")
    home = package.parent / "home"
    assert run(LITTLE, package.parent, XDG_CACHE_HOME=str(home)) == "3 compiled"
    assert run(LITTLE, package.parent, XDG_CACHE_HOME=str(home)) == "3 loaded"
    assert list(home.rglob("entry.twice*"))
    assert run(LITTLE, package.parent, XDG_CACHE_HOME=str(blocked)) == "3 compiled"


def test_a_failed_write_after_an_upgrade_does_not_bring_back_the_old_code(package):
    resource = pytest.importorskip("resource")
    run(LITTLE, package.parent)
    (package / "constant.py").write_text("STEP = 2")
    room_for_an_index = (
        f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (2000, 2000))"
    )
    assert run(room_for_an_index + LITTLE, package.parent) == "5 compiled"
    assert run(LITTLE, package.parent) == "5 compiled"
    assert len(list((package / "__pycache__").iterdir())) == 1


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.setattr(cache.config, "CACHE_DIR", str(tmp_path))
    return cache.KernelFiles(cache.source_digest)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-9], lambda b: bytes(len(b)), bytes.swapcase]
)
def test_a_damaged_file_is_passed_over_and_then_replaced(files, tmp_path, damage):
    files.save("key", "machine code")
    [path] = tmp_path.rglob("*.nbc")
    path.write_bytes(damage(path.read_bytes()))
    assert files.load("key") is None
    files.save("key", "machine code")
    assert files.load("key") == "machine code"


def test_kernels_of_one_function_that_are_saved_at_once_stay_apart(files):
    keys = [("signature", operators) for operators in combinations("abcdef", 3)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(files.save, keys, range(len(keys))))
    assert [files.load(key) for key in keys] == list(range(len(keys)))


def test_a_cache_is_read_where_nothing_can_be_written(package):
    read_only = "from sapwood.kernels import cache; cache._is_writable = lambda folder: False"
    assert run(LITTLE, package.parent) == "3 compiled"
    elsewhere = str(package.parent / "volume")
    assert run(read_only + LITTLE, package.parent, NUMBA_CACHE_DIR=elsewhere) == "3 loaded"


def test_a_second_process_evaluates_without_compiling(tmp_path):
    assert run(EVALUATE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == "2.0 compiled"
    assert run(EVALUATE, tmp_path, NUMBA_CACHE_DIR=str(tmp_path)) == "2.0 loaded"


SEPARATE = """
from sapwood.kernels.jit import kernel, separate

@separate
def square(x: float) -> float:
    return x * x

@separate
def split(x: int) -> tuple[int, int]:
    if x < 0:
        raise ValueError("negative")
    return int(square(x)), x % 2

@kernel
def entry(x):
    return split(x)[0] + square(0.5)
"""
UNGUARDED = """
import sys
from little.apart import entry, split, square
print("started")
{before}
for assistant in entry.compile_ahead()._assistants:
    assistant.wait()
print(entry(3), "compiled here" if square.overloads or split.overloads else "loaded")
try:
    entry(-1)
except ValueError as error:
    print(error)
"""


@pytest.mark.skipif(cpu_count() < 2, reason="needs a spare core")
@pytest.mark.parametrize(
    ("before", "cores", "how"),
    [
        ("", "2", "loaded"),
        ("", "1", "compiled here"),
        ("sys.executable = 'no/such/python'", "2", "compiled here"),
        ("sys.frozen = True", "2", "compiled here"),
        ("[open(f'{n}.py', 'w').write('1/0') for n in ('random', 'numpy')]", "2", "loaded"),
        ("open('sitecustomize.py', 'w').write('import os; os._exit(1)')", "2", "loaded"),
        ("open('little/apart.py', 'a').write('square = split')", "2", "compiled here"),
    ],
    ids=["two cores", "one core", "no process", "frozen", "shadows", "hook", "changed source"],
)
def test_another_process_compiles_separate_functions_or_else_this_one(package, before, cores, how):
    (package / "apart.py").write_text(SEPARATE)
    output = run(UNGUARDED.format(before=before), package.parent, NUMBA_NUM_THREADS=cores)
    assert output.splitlines() == ["started", f"9.25 {how}", "negative"]


@pytest.mark.skipif(cpu_count() < 2, reason="needs a spare core")
def test_a_process_that_ends_early_leaves_no_assistant_and_no_claims(package, tmp_path_factory):
    (package / "apart.py").write_text(SEPARATE)
    scratch = str(tmp_path_factory.mktemp("scratch"))
    script = """
import atexit, os, tempfile
atexit.register(lambda: print(assistant.returncode is not None, os.listdir(tempfile.gettempdir())))
from little.apart import entry
(assistant,) = entry.compile_ahead()._assistants
"""
    assert run(script, package.parent, NUMBA_NUM_THREADS="2", TMPDIR=scratch) == "True []"


def test_no_private_function_of_a_separate_one_has_the_name_that_a_kernel_would_give_it():
    code = tempered_deviance.machine_code()
    names = re.findall(rb"\0([\w.]*best_scale)", code)
    assert names
    assert all(tempered_deviance.symbol.encode() in name for name in names)


def test_separate_functions_have_symbols_of_their_own_and_hold_no_address_of_this_process():
    linker = run_round.compile_ahead()
    linker.finish()
    symbols = {function.symbol for function in linker._functions}
    assert len(symbols) == len(linker._functions) > 50
    for function in linker._functions:
        # Numba keeps a large global array by its address, which the disk cache would outlive.
        assert b"numba.dynamic.globals" not in function.machine_code(), function.symbol
