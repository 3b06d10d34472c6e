"""The check "rewrites" of readback.py: after an append or a rewrite, each peer reads what it read before."""

import json
import shutil
import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

DUCKDB_VALUES = {
    "INTERVAL": "to_days(id::INT) + INTERVAL 14 MONTH",
    "TIMETZ": "'10:00:00+00'::TIMETZ",
    "TIME": "TIME '10:00:00'",
    "UUID and JSON": "{'u': md5(id::VARCHAR)::UUID, 'j': '[1]'::JSON}",
    "VARIANT": "{'a': id, 'b': ['x']}::VARIANT",
    "VARIANT shredded file by file": "CASE WHEN id < 2 THEN {'a': id}::VARIANT ELSE {'a': 'x', 'b': [1.5]}::VARIANT END",
    "nested": "{'i': [INTERVAL 3 DAY], 'm': MAP {'k': '10:00:00+00'::TIMETZ}}",
    "GeoParquet": "'POINT(1 2)'::GEOMETRY",
    "GEOMETRY": "'POINT(1 2)'::GEOMETRY('OGC:CRS84')",
}
NANOSECONDS = [1_900_000_000_123_456_000, -1000, None, 0]


def write_with_duckdb(name: str, file: Path, ids: range) -> None:
    options = "(GEOPARQUET_VERSION 'V2')" if name == "GEOMETRY" else ""
    duckdb.sql(f"COPY (SELECT id, {DUCKDB_VALUES[name]} AS c FROM range({ids.start}, {ids.stop}) t(id)) TO '{file}' {options}")


def write_int96(kind: Any, store_schema: bool, metadata: dict[str, str], file: Path, ids: range) -> None:
    table = pa.table({"id": ids, "c": pa.array([NANOSECONDS[i] for i in ids], pa.timestamp("ns")).cast(kind)})
    with pq.ParquetWriter(file, table.schema, use_deprecated_int96_timestamps=True, store_schema=store_schema) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)


def writers() -> Iterator[tuple[str, Callable[[Path, range], None]]]:
    for name in DUCKDB_VALUES:
        yield name, partial(write_with_duckdb, name)
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in (("id", "long"), ("c", "timestamp"))]
    spark = {"org.apache.spark.sql.parquet.row.metadata": json.dumps({"type": "struct", "fields": fields})}
    yield "INT96", partial(write_int96, pa.timestamp("ns"), False, {})
    yield "INT96 from Spark", partial(write_int96, pa.timestamp("ns"), False, spark)
    yield "INT96 with a zone", partial(write_int96, pa.timestamp("us", "Asia/Tokyo"), True, {})


def reading(peer: str, folder: Path, column: str) -> object:
    """A column's type and its distinct values, or None if the peer cannot read it."""
    try:
        if peer == "duckdb":
            return duckdb.sql(f"SELECT DISTINCT id, typeof({column}), {column}::VARCHAR FROM '{folder}/*.parquet' ORDER BY id").fetchall()
        table = pq.read_table(folder) if peer == "pyarrow" else pl.read_parquet(folder).to_arrow()
    except (Exception, pl.exceptions.PanicException):  # noqa: BLE001
        return None
    return table[column].type, dict(zip(table["id"].to_pylist(), table[column].to_pylist(), strict=True))


def compare(binary: str, scratch: Path) -> Iterator[tuple[str, object, object]]:
    """Yields what was done, what a peer read before, and what it reads after."""
    ids = scratch / "ids.csv"
    ids.write_text("id\n0\n1\n2\n3\n")
    for name, write in writers():
        original = scratch / name
        original.mkdir()
        write(original / "x.parquet", range(2))
        write(original / "y.parquet", range(2, 4))
        # Only DuckDB knows a VARIANT. The others see the fields that it is shredded into.
        peers = ["duckdb"] if "file by file" in name else ["duckdb", "pyarrow", "polars"]
        steps: list[tuple[str, str, Path | None, list[str | Path]]] = [
            ("a rewrite", "c", None, ["--mode", "overwrite", "--sort", "id"]),
            ("an append", "c", original / "y.parquet", ["--mode", "append"]),
            ("a rename", "d", None, ["--mode", "overwrite", "--select", "id, c AS d"]),
            ("a join", "c", ids, ["--mode", "overwrite", "--join", original, "--on", "id"]),
        ]
        for step, column, source, flags in steps:
            copy = scratch / f"{name} after {step}"  # a new path each time, since DuckDB caches files
            shutil.copytree(original, copy)
            subprocess.run([binary, "write", source or copy, copy, *flags], check=True, stderr=subprocess.PIPE)
            for peer in peers:
                yield f"{peer} reads {name} after {step}", reading(peer, original, "c"), reading(peer, copy, column)
