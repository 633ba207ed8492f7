"""Rows of text with their line numbers, which pyarrow does not keep."""

import csv
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from estimators._tables.numbers import looks_numeric


class Record(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]

    @property
    def is_blank(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def numeric(self) -> list[bool]:
        return [looks_numeric(cell) for cell in self.cells]


def records(lines: Iterable[bytes], delimiter: str, *, skipped: int = 0) -> Iterator[Record]:
    """Yield the rows of lines with standard quotes, which follow `skipped` others. An empty line is no row."""
    reader, line = csv.reader(map(bytes.decode, lines), delimiter=delimiter), skipped
    for cells in reader:
        if cells:
            yield Record(line + 1, skipped + reader.line_num, cells)
        line = skipped + reader.line_num
