"""A column of a table as a covariate: numbers, or the labels of categories."""

import re
from typing import Literal, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from estimators._tables.arrays import is_text, to_flags, value_type
from estimators._tables.numbers import PADDING, looks_missing, looks_numeric
from estimators._tables.table import InputTable

Kind: TypeAlias = Literal["numbers", "text"]

JUDGED_CELLS = 1000
_CODE = re.compile(r"0\d+")


def kind_of(table: InputTable, position: int) -> Kind:
    """Go by the column's type, or else by most of its first values, so that one typing error makes no categories."""
    if not table.is_all_text:
        kind = table.schema.field(position).type
        return "text" if is_text(kind) or pa.types.is_dictionary(kind) or pa.types.is_boolean(kind) else "numbers"
    for batch in table.batches():
        distinct = batch.column(position).unique()[:JUDGED_CELLS].to_pylist()
        if cells := [cell.strip(PADDING) for cell in distinct if not looks_missing(cell)]:
            has_leading_zeros = any(map(_CODE.fullmatch, cells))
            return "numbers" if sum(map(looks_numeric, cells)) > len(cells) / 2 and not has_leading_zeros else "text"
    return "numbers"


def read_labels(cells: pa.Array) -> tuple[pa.Array, NDArray[np.bool_]]:
    """Return the cells as categories, and which of them are filled. NA and None are labels like any other."""
    if not is_text(value_type(cells.type)):
        return cells.dictionary_encode(), ~to_flags(cells.is_null(nan_is_null=True))
    labels = pc.utf8_trim(cells.cast(pa.string()), PADDING)
    return labels, to_flags(pc.and_kleene(labels.is_valid(), pc.binary_length(labels).cast(pa.bool_())))
