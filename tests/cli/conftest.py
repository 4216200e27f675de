import pytest

from sapwood.cli.reading import text


@pytest.fixture(params=["csv", "numpy"])
def splitter(request, monkeypatch):
    """Every test holds for both ways to split a text."""
    if request.param == "csv":
        monkeypatch.setattr(text.TextFile, "_by_numpy", lambda *_: None)


@pytest.fixture
def write(tmp_path):
    def write(content, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
