"""What `estimate` asks of a table, whatever its format."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import pyarrow as pa

from estimators.arguments import Floats

BATCH_ROWS = 1 << 18
BATCH_BYTES = 8 << 20


class InputTable(ABC):
    """Rows that can be read more than once, in batches of about BATCH_ROWS rows or BATCH_BYTES, whichever is less."""

    schema: pa.Schema
    notes: Sequence[str] = ()
    """Decisions about the layout that the user should hear of."""
    is_all_text = False
    """Whether the format has no types of its own."""
    decimal = "."
    share_read = 0.0
    """How far the current pass has come, from 0 to 1."""

    @abstractmethod
    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yield every row, with columns in the order of `schema`, which alone has their names."""

    @abstractmethod
    def numbers(self, batch: pa.RecordBatch, column: int) -> Floats:
        """Return a column as floats, with NaN for a missing value. Raise CellError for any other text."""

    @abstractmethod
    def place(self, row: int) -> str:
        """Say where the user finds a row, counted from 0, such as "line 7"."""


def damaged(error: Exception) -> ValueError:
    return ValueError(f"the input seems cut short or damaged; copy or export it again ({error})")


def undecodable(encoding: str) -> ValueError:
    return ValueError(
        f"the input is not {encoding} text; name its encoding, as in --encoding cp1252 or --encoding utf-16, "
        "or save it as UTF-8"
    )
