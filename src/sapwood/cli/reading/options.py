"""The options that say how to read a table, which every command that reads one takes."""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

STANDARD_INPUT = Path("-")
# Where several would do, the first wins. The comma comes late, as "1,5;2,5" has two cells.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}


@dataclass(frozen=True)
class FileOptions:
    """What the user has said about a file. The rest is taken from the file, if that is safe."""

    sheet: Annotated[
        str | None, Option(metavar="NAME", help="The workbook's sheet, by name or number.")
    ] = None
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The text's encoding, such as cp1252.")
    ] = None
    separator: Annotated[
        Literal["comma", "semicolon", "tab", "bar", "space"] | None,
        Option(metavar="NAME", help="Between cells: comma, semicolon, tab, bar or space."),
    ] = None
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Option(help="The decimal mark, where 1,234 leaves it open."),
    ] = None
    dates: Annotated[
        Literal["dmy", "mdy", "ymd"] | None,
        Option(help="The order in dates, where 03/04/2020 leaves it open."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help="Take this for an empty cell. May be repeated."),
    ] = None
    skip_lines: Annotated[
        str | None, Option(metavar="2,40-", help="Leave out these lines, or rows of a sheet.")
    ] = None
    pad: Annotated[bool, Option("--pad", help="End a short row with empty cells.")] = False
    rename_repeats: Annotated[
        bool, Option("--rename-repeats", help="Call the second column of a name NAME.1, and so on.")
    ] = False

    @property
    def skipped(self) -> list[range]:
        """The numbers of the lines to leave out, counted from 1."""
        ranges = []
        for part in self.skip_lines.split(",") if self.skip_lines else ():
            match = re.fullmatch(r"([1-9][0-9]*)(-[0-9]*)?", part.strip())
            first, last = (match[1], (match[2] or match[1]).lstrip("-")) if match else ("1", "0")
            ranges.append(range(int(first), int(last) + 1 if last else sys.maxsize))
            if not ranges[-1]:
                raise ValueError(f"--skip-lines has {part!r}. Write lines as in 2,17-19,40-.")
        return ranges
