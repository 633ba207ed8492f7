"""Cut delimited text into blocks of whole rows, quoted as RFC 4180 has it, which is all that pyarrow reads rightly."""

import re
from collections.abc import Iterator
from typing import BinaryIO

BLOCK_BYTES = 1 << 20
"""Read at a time. A row may be this long, which bounds what a stray quotation mark can swallow."""

_ALIGNED_CELL = re.compile(rb'"(?:\\"|[^"])*"\S*|\S+')


class Quoting:
    r"""The quotation marks of a text. A cell that starts with one is read in the first of three ways that fits.

    escaped     "a 5\" disk"      R's write.table, with a backslash before each inner mark
    standard    "a 5"" disk"
    literal     "ATP" synthase    a table without quoting, in which the marks are part of the text
    """

    def __init__(self, delimiter: str) -> None:
        ends = re.escape(delimiter) + r"\r\n"
        padding = "" if delimiter == " " else " *+"
        opening, closing = rf'"(?<![^{ends}]")', rf'"{padding}(?![^{ends}])'
        escaped = rf'{opening}(?P<escaped>(?:[^"\r\n]*+(?<=\\)")+[^"\r\n]*+)(?<!\\){closing}'
        standard = rf'{opening}[^"]*+(?>(?:""[^"]*+)*){closing}'
        literal = rf'(?P<literal>{opening}[^"\r\n]*+(?>(?:""[^"\r\n]*+)*)"[^{ends}]++)'
        quoted = f"{escaped}|{standard}|{literal}"
        self._quoted = re.compile(quoted.encode())
        self._rows = re.compile(rf'(?:(?>(?:(?>{quoted}|(?!")[^{ends}]*+){re.escape(delimiter)}?)+?[\r\n]))*'.encode())
        self._simple = re.compile(rf'(?:[^"]*+{opening}[^"\r\n\\]*+{closing})*[^"]*+'.encode())

    def standardize(self, text: bytes) -> bytes:
        """Return the same cells on the same lines, with standard quotes."""
        return self._quoted.sub(_standard_cell, text)

    def split(self, lines: bytes) -> tuple[bytes, bytes]:
        """Return the whole rows at the start of these lines, with standard quotes, and what is left."""
        if b'"' not in lines or _reach(self._simple, lines) == len(lines):
            return lines, b""
        end = _reach(self._rows, lines)
        return self.standardize(lines[:end]), lines[end:]


def row_blocks(stream: BinaryIO, delimiter: str, *, aligned: bool, first_line: int) -> Iterator[bytes]:
    """Yield the rest of the stream, which is at the start of line `first_line`. Lines keep their numbers."""
    quoting, line, rest, more = Quoting(delimiter), first_line, b"", True
    while more:
        more = bool(fresh := stream.read(BLOCK_BYTES))
        text = rest + (fresh or b"\n")
        # A carriage return at the very end may be half of a line end.
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1
        rows, unclosed = quoting.split(squeeze(text[:end]) if aligned else text[:end])
        rest = unclosed + text[end:]
        line += rows.count(b"\n") or rows.count(b"\r")
        if unclosed and (not more or len(rest) > BLOCK_BYTES):
            raise ValueError(
                f"line {line} opens a quotation mark that does not close at the end of its cell; close or remove it"
            )
        if len(rest) > BLOCK_BYTES:
            raise ValueError(f"line {line} is too long; rows may hold up to {BLOCK_BYTES:,} bytes each")
        yield rows


def squeeze(lines: bytes) -> bytes:
    """Return columns that were lined up with blanks, with one space between cells."""
    cells = _ALIGNED_CELL.findall if b'"' in lines else bytes.split
    return b"".join([b" ".join(cells(line)) + b"\n" for line in lines.splitlines()])


def _standard_cell(cell: re.Match[bytes]) -> bytes:
    if cell.lastgroup is None:
        return cell[0]
    text = cell["literal"] or cell["escaped"].replace(b'\\"', b'"')
    return b'"' + text.replace(b'"', b'""') + b'"'


def _reach(pattern: re.Pattern[bytes], text: bytes) -> int:
    found = pattern.match(text)
    return found.end() if found else 0
