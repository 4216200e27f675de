"""Runs the examples of the README and of the manual, by the rules in docs/contributing.md."""

import ast
import re
import shlex
import shutil
import subprocess
import sys
from doctest import ELLIPSIS, NORMALIZE_WHITESPACE, OutputChecker
from pathlib import Path

import pytest
import typer
from matplotlib import pyplot

from sapwood.cli.main import app, main

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n(?:\n```text\n(?P<shown>.*?)^```$)?",
    re.DOTALL | re.MULTILINE,
)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if BLOCK.search(page.read_text("utf-8"))
]
NOT_RUN = "# Needs "
# Added to a command that sets no limit and whose output is not shown.
SMALL_BUDGETS = dict.fromkeys(["fit", "forecast"], "--evaluations 100000")
SMALL_EXPERIMENT = "--runs 1 --evaluations 2000"


def matches(shown, printed):
    return OutputChecker().check_output(shown, printed, ELLIPSIS | NORMALIZE_WHITESPACE)


def run_python(code, names, capsys):
    """Run a block, check each `print(...)  # output`, and return all that it printed."""
    printed = ""
    for statement in ast.parse(code).body:
        exec(compile(ast.Module([statement], []), "<manual>", "exec"), names)
        output = capsys.readouterr().out
        line = code.splitlines()[statement.end_lineno - 1]
        if comment := re.fullmatch(r"print\(.*\)  # (.*)", line):
            assert matches(comment[1], output.strip()), f"{line}\nprinted\n{output}"
        printed += output
    return printed


def commands(code):
    """Return the lines of a shell block that call `sapwood`, without their comments."""
    lines = (line.partition("  #")[0] for line in code.replace("\\\n", " ").splitlines())
    return [line for line in lines if re.search(r"(^|\| )sapwood ", line)]


def shortened(line):
    command = line.split()[1]
    if command == "reproduce":
        return f"{line} {SMALL_EXPERIMENT}"
    return line if "--evaluations" in line else f"{line} {SMALL_BUDGETS.get(command, '')}"


def run_command(line, capsys):
    """Run a line that must succeed, and return what it printed. Only a pipe takes a shell."""
    if {"|", "<", ">"} & set(line.split()):
        script = f'sapwood() {{ {shlex.quote(sys.executable)} -m sapwood "$@"; }}\n{line}'
        run = subprocess.run(["sh", "-c", script], capture_output=True, text=True)
        status, output, errors = run.returncode, run.stdout, run.stderr
    else:
        status = main(shlex.split(line)[1:])
        output, errors = capsys.readouterr()
    assert status == 0, f"{line}\n{errors}"
    return output


def check_options(line):
    """Raise if the command does not know an option."""
    words = shlex.split(line)
    name, *arguments = words[words.index("sapwood") + 1 :]
    command = typer.main.get_command(app).commands[name]
    known = {flag for option in command.params for flag in option.opts + option.secondary_opts}
    assert {word for word in arguments if word.startswith("--")} <= known, line


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_the_page_shows(page, folder, capsys):
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(page.read_text("utf-8")):
        language, code, shown = block.groups()
        if code.startswith(NOT_RUN) and language == "python":
            ast.parse(code)
            continue
        if code.startswith(NOT_RUN):
            for line in commands(code):
                check_options(line)
            continue
        if language == "python":
            printed = run_python(code, names, capsys)
        else:
            lines = commands(code) if shown else map(shortened, commands(code))
            printed = "".join(run_command(line, capsys) for line in lines)
        assert shown is None or matches(shown, printed), f"{code}\nprinted\n{printed}"


def test_a_wrong_output_is_noticed(capsys):
    assert run_python("x = 2\nprint(x / 3)  # 0.66...", {}, capsys).startswith("0.66")
    with pytest.raises(AssertionError):
        run_python("print(1 + 1)  # 3", {}, capsys)


def test_an_unknown_option_is_noticed_in_a_command_that_is_not_run():
    with pytest.raises(AssertionError):
        check_options("sapwood fit big.csv --target y --gpu")
