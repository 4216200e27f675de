"""What to tell a user who lacks an optional dependency."""

REQUIREMENTS = {
    "cluster": ["distributed>=2024.12"],
    "cuda": ["numba-cuda[cu13]>=0.30.4,<0.31", "numpy<2.5"],
    "plot": ["matplotlib>=3.8.4"],
}
"""The extras of pyproject.toml that the package itself imports. A test keeps the two the same."""


def install_line(extra: str) -> str:
    """Return the command that installs what an extra needs.

    It names those packages, and not `sapwood[extra]`: Sapwood is not on PyPI, so that name could
    fetch a stranger's package.
    """
    return "python -m pip install " + " ".join(f'"{line}"' for line in REQUIREMENTS[extra])
