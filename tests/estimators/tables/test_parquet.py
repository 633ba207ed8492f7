"""Parquet as Spark and pandas write it comes out unharmed, or is refused by the column's name."""

import io
import uuid
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from estimators._tables import parquet

Y = [-3.0, 3.0]
FAR = pa.array([datetime(9999, 12, 31, microsecond=1), datetime(1, 1, 1)], pa.timestamp("us"))
FINE = pa.array([1_600_000_000_123_456_789, None], pa.timestamp("ns"))


def write_as_spark(**columns):
    pq.write_table(
        pa.table({"y": Y, **columns}), "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )


@pytest.mark.parametrize("times", [FAR, FINE, pa.ListArray.from_arrays([0, 2, 2], FAR)], ids=["far", "fine", "nested"])
def test_int96_timestamps_are_unchanged(estimated, times):
    write_as_spark(time=times)
    estimated("in.parquet", "-o", "out.parquet")
    assert pq.read_table("out.parquet")["time"].chunk(0).equals(times)


def test_int96_timestamps_as_text(estimated):
    write_as_spark(time=FAR)
    assert estimated("in.parquet").stdout.splitlines()[1].startswith("-3,9999-12-31 00:00:00")


def test_int96_timestamps_that_no_unit_holds_are_refused(estimated):
    write_as_spark(far=FAR, fine=FINE)
    with pytest.raises(ValueError, match="column 'fine' has nanoseconds and column 'far' has years outside"):
        estimated("in.parquet")


def test_metadata_that_would_hide_the_results_is_dropped(estimated):
    metadata = {"org.apache.spark.sql.parquet.row.metadata": "{}", "parquet.avro.schema": "{}", "owner": "me"}
    pq.write_table(pa.table({"y": Y}, metadata=metadata), "in.parquet")
    estimated("in.parquet", "-o", "out.parquet")
    assert set(pq.read_metadata("out.parquet").metadata) == {b"owner", b"ARROW:schema"}
    assert pq.read_schema("out.parquet").metadata == {b"owner": b"me"}


def test_a_flipped_bit_under_a_checksum_is_refused(estimated):
    y = np.random.default_rng(0).normal(0, 2, 100)
    pq.write_table(pa.table({"y": y}), "in.parquet", compression="none", write_page_checksum=True)
    content = bytearray(Path("in.parquet").read_bytes())
    content[content.index(y[40:44].tobytes())] ^= 1
    Path("in.parquet").write_bytes(content)
    with pytest.raises(ValueError, match=r"damaged.*checksum"):
        estimated("in.parquet")


def test_pandas_types_are_readable_as_text(estimated, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_ROWS", 1)
    key, waits = uuid.UUID(int=2**127 + 5), pd.to_timedelta(["1 day", "-1ns"])
    table = pa.Table.from_pandas(pd.DataFrame({"y": Y, "wait": waits}, index=pd.RangeIndex(10, 20, 5, name="plot")))
    table = table.append_column("key", pa.array([key.bytes, None], pa.uuid()))
    pq.write_table(table.append_column("name", pa.array(["Zoë".encode(), b"b"])), "in.parquet")
    written = pd.read_csv(io.BytesIO(estimated("in.parquet").stdout_bytes), keep_default_na=False)
    assert written["plot"].tolist() == [10, 15]
    assert written["wait"].tolist() == ["P1DT0H0M0S", "-P0DT0H0M0.000000001S"]
    assert written["key"].tolist() == [str(key), ""]
    assert written["name"].tolist() == ["Zoë", "b"]
    estimated("in.parquet", "-o", "out.parquet")
    assert pd.read_parquet("out.parquet").index.tolist() == [10, 15]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [([b"a", b"\xff"], "bytes that are not text"), (pd.period_range("2020-01", periods=2, freq="M"), "pandas.period")],
)
def test_what_text_cannot_hold_is_refused_by_name(estimated, cells, kind):
    pd.DataFrame({"y": Y, "odd": cells}).to_parquet("in.parquet")
    with pytest.raises(TypeError, match=rf"column 'odd' holds {kind}.*\.parquet"):
        estimated("in.parquet")
