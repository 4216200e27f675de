"""A file of any length as a series of short ones, so that memory does not grow with it."""

from __future__ import annotations

import gzip
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from sapwood.cli.reader import Piece, TableFile

# Each piece costs a few queries. The first must also hold all that stands above the data.
PIECE_BYTES = 2**23
PIECE_CELLS = 2**22  # of a Parquet file


def pieces(path: Path, expected: Collection[str]) -> Iterator[TableFile]:
    """Yield the file's rows in order. Each piece is good until the next is asked for."""
    file = TableFile(path, expected, count=False)
    if file.is_parquet:
        total, rows = file.stored_rows(), 1 + PIECE_CELLS // len(file.header.names)
        for start in range(0, max(total, 1), rows):
            yield file.turn_to(Piece(start, start + rows >= total, rows=rows))
        return
    with TemporaryDirectory(prefix="sapwood-") as folder, file.explaining():
        piece = Piece(copy=Path(folder) / "piece.csv")
        for text, is_last in _texts(path, file.header.separator):
            assert piece.copy
            piece.copy.write_bytes(text)
            yield file.turn_to(piece._replace(is_last=is_last))
            piece = piece._replace(before=piece.before + file.rows, has_header=False)


def _texts(path: Path, separator: str) -> Iterator[tuple[bytes, bool]]:
    """Yield whole rows. The last piece is never short, so it has all the empty rows at the end."""
    inside = rf"[^{re.escape(separator)}\r\n ]"  # A quote that follows this does not open a cell.
    cells = rf'[^"\r\n]++|(?<!{inside})"[^"]*+(?:""[^"]*+)*+"|(?<={inside})"'
    rows = re.compile(rf"(?:(?:{cells})*+(?:\n|\r\n|\r(?=[^\n])))*+".encode())
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        text = file.read(PIECE_BYTES)
        while len(more := file.read(PIECE_BYTES)) == PIECE_BYTES:
            whole_rows = rows.match(text)
            end = whole_rows.end() if whole_rows else 0
            if not end and len(text) > PIECE_BYTES:  # A quote is open, which the reader will say.
                end = text.rfind(b"\n") + 1
            if end:
                yield text[:end], False
            text = text[end:] + more
        yield text + more, True
