"""Install the last commit as a stranger would, outside the checkout, and try it. It needs uv."""

import argparse
import os
import subprocess
import tarfile
import tempfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FIT = (
    "import sapwood; "
    "model = sapwood.SymbolicRegressor({}); "
    "model.fit([[1], [2], [3], [5]], [1, 4, 9, 25], units=['m'], target_unit='m^2'); "
    "assert str(model.formula_) == 'x0^2'"
)
# Code that works only with the extra.
USES = {
    "plot": "import sapwood; sapwood.Formula.parse('x + 1').plot()",
    "cluster": "import distributed as d; "
    "client = d.Client(n_workers=1, host='127.0.0.1', dashboard_address=None); "
    + FIT.format("client=client"),
    "benchmarks": "import deap, gplearn.genetic, pyoperon, pysindy, statsmodels.api",
    "docs": "import mkdocs, mkdocstrings_handlers.python",
    "dev": "import gymnasium, hypothesis, ironcalc, playwright, polars, pytest",
}
# Code whose error must say how to get the extra.
LACKS = {
    "plot": USES["plot"],
    "cluster": FIT.format("client='tcp://127.0.0.1:1'"),
    "cuda": FIT.format("device='cuda'"),
}
NO_WHEELS = {"3.15": {"benchmarks", "cuda"}}  # as docs/install.md says


class Scratch:
    """A clone of the last commit, what is built from it, and one environment at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.clone, self.bin = folder, folder / "clone", folder / "venv" / "bin"
        self.failures = 0
        self.must("git", "clone", "--quiet", ROOT, self.clone)

    def run(self, *command: object) -> subprocess.CompletedProcess[str]:
        variables = os.environ | {
            "VIRTUAL_ENV": str(self.bin.parent),
            "MPLBACKEND": "agg",
            "PYTHONPATH": "",
            # These outlive an environment, so that each Python compiles once.
            "NUMBA_CACHE_DIR": str(self.folder / "kernels"),
            "PYTHONPYCACHEPREFIX": str(self.folder / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        words = list(map(str, command))
        return subprocess.run(words, cwd=self.folder, env=variables, capture_output=True, text=True)

    def must(self, *command: object) -> str:
        done = self.run(*command)
        if done.returncode:
            raise SystemExit(f"{done.args} failed:\n{done.stdout}{done.stderr}")
        return done.stdout

    def report(self, label: str, passed: bool, details: object) -> None:
        self.failures += not passed
        print(f"ok      {label}" if passed else f"FAILED  {label}\n{details}", flush=True)

    def check(self, label: str, *command: object, prints: str = "") -> None:
        done = self.run(*command)
        self.report(label, not done.returncode and prints in done.stdout, done.stdout + done.stderr)

    def new_environment(self, python: str) -> str:
        """Make an empty one, and return its Python's version."""
        self.must("uv", "venv", "--clear", "--python", python, self.bin.parent)
        code = "import sys; print(*sys.version_info[:2], sep='.')"
        return self.must(self.bin / "python", "-c", code).strip()


def build(scratch: Scratch) -> Path:
    """Build the sdist, and the wheel from that. Check their files, and return the wheel."""
    scratch.must("uv", "build", scratch.clone, "--out-dir", "dist")
    [sdist], [wheel] = (scratch.folder.glob(f"dist/*.{end}") for end in ("tar.gz", "whl"))
    tracked = set(scratch.must("git", "-C", scratch.clone, "ls-files").splitlines())
    with tarfile.open(sdist) as archive:
        wrong = {name.partition("/")[2] for name in archive.getnames()} ^ {*tracked, "PKG-INFO"}
    scratch.report("the sdist holds the tracked files", not wrong, wrong)
    with zipfile.ZipFile(wheel) as archive:
        held = {f"src/{name}" for name in archive.namelist() if ".dist-info/" not in name}
    wrong = held ^ {name for name in tracked if name.startswith("src/")}
    scratch.report("the wheel holds the package", not wrong, wrong)
    return wheel


def try_installing(scratch: Scratch, python: str, source: str, url: str) -> None:
    version = scratch.new_environment(python)
    label, code = f"{version} {source}", (scratch.bin / "python", "-c")
    sapwood = scratch.bin / "sapwood"
    scratch.must("uv", "pip", "install", f"sapwood @ {url}")
    demo = ("fit", "clone/examples/planets.csv", "--target=period", "--seed=0", "--out=law.json")
    scratch.check(f"{label}: fit, report", sapwood, *demo, "--report=law.html", prints="^1.5")
    scratch.check(f"{label}: workbook", sapwood, "export", "law.json", "--to=xlsx", "--out=a.xlsx")
    scratch.check(f"{label}: sympy", sapwood, "export", "law.json", "--to=sympy", prints="distance")
    scratch.check(f"{label}: estimator, units", *code, FIT.format(""))
    for extra, script in LACKS.items():
        error = scratch.run(*code, script).stderr
        line = "pip install " + " ".join(f'"{package}"' for package in EXTRAS[extra])
        scratch.report(f"{label}: without {extra}", error.rstrip().endswith(line), error)
    for extra in EXTRAS:
        install = ("uv", "pip", "install", "--exact", f"sapwood[{extra}] @ {url}")
        if extra in NO_WHEELS.get(version, ()):
            print(f"skipped {label}: {extra} has no wheels")
        elif extra == "cuda":  # It would download gigabytes.
            scratch.check(f"{label}: {extra} resolves", *install, "--dry-run")
        else:
            scratch.must(*install)
            scratch.check(f"{label}: with {extra}", *code, USES[extra])


def try_lowest_versions(scratch: Scratch, python: str) -> None:
    version = scratch.new_environment(python)
    lowest = ("uv", "pip", "install", "--resolution=lowest-direct", "--editable")
    scratch.must(*lowest, f"{scratch.clone}[dev]")
    tests = ("uv", "run", "--no-project", "--directory", scratch.clone, "pytest", "-q")
    scratch.check(f"{version} lowest versions: the tests", *tests, prints="passed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pythons", nargs="+", help="versions such as 3.11, or paths")
    parser.add_argument("--lowest", action="store_true", help="test the lowest versions instead")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(Path(folder))
        sources = {"wheel": build(scratch).as_uri(), "git": f"git+{scratch.clone.as_uri()}"}
        for python in arguments.pythons:
            if arguments.lowest:
                try_lowest_versions(scratch, python)
            else:
                for source, url in sources.items():
                    try_installing(scratch, python, source, url)
    raise SystemExit(bool(scratch.failures))


if __name__ == "__main__":
    main()
