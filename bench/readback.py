"""Checks that pyarrow, DuckDB and Polars read what dsscan writes, and compares the files' sizes.

    python bench/readback.py PATH_TO_DSSCAN [types] [filters] [keys] [sizes] [rewrites] [spark]

A peer's wrong answer is excused, and its failure counts as unsupported, only if it does the same
with a copy that pyarrow wrote. The check "spark" runs only if it is named.
"""

import argparse
import json
import operator
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

import readback_rewrites

PEERS = ("pyarrow", "duckdb", "polars")
CODECS = ("zstd", "snappy", "gzip", "lz4", "brotli", "none")
GROUP_ROWS = 40
FAILS = "fails with"
NAN, INF = float("nan"), float("inf")
COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge, ">": operator.gt,
}


def flat_pools() -> Iterator[tuple[Any, list[Any]]]:
    """Each flat type, with values at its edges."""
    yield pa.null(), [None]
    yield pa.bool_(), [False, True]
    for bits in (8, 16, 32, 64):
        half = 1 << bits - 1
        yield getattr(pa, f"int{bits}")(), [-half, -1, 0, 1, half - 1]
        yield getattr(pa, f"uint{bits}")(), [0, 1, half - 1, half, 2 * half - 1]
    for kind in (pa.float16(), pa.float32(), pa.float64()):
        yield kind, [-INF, -1.5, -0.0, 0.0, 0.25, 1024.0, INF, NAN]
    for make, digits in ((pa.decimal32, 9), (pa.decimal64, 18), (pa.decimal128, 5), (pa.decimal128, 18),
                         (pa.decimal128, 19), (pa.decimal128, 38), (pa.decimal256, 76)):
        largest = "9" * (digits - 2) + ".99"
        yield make(digits, 2), [Decimal(s) for s in ("-" + largest, "-1.29", "0.00", "1.28", largest)]
    texts = ["", "a", "a" * 70, "a" * 70 + "b", "z", "é" * 40, "\U0010ffff" * 20]
    for kind in (pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int16(), pa.string())):
        yield kind, texts
    for kind in (pa.binary(), pa.large_binary(), pa.binary_view()):
        yield kind, [b"", b"\x00", b"\x7f", b"\x80", b"\xfe" + b"\xff" * 80, b"\xff" * 80]
    yield pa.binary(3), [b"\x00\x00\x00", b"abc", b"\xff\x00\x01"]
    yield pa.uuid(), [bytes(16), b"\x7f" * 16, b"\xff" * 16]
    yield pa.json_(), ["{}", "[1]"]
    for kind in (pa.date32(), pa.date64()):
        yield kind, [date(1, 1, 1), date(1969, 12, 31), date(2031, 3, 1), date(9999, 12, 31)]
    for kind in (pa.time32("s"), pa.time32("ms"), pa.time64("us"), pa.time64("ns")):
        yield kind, [0, 1000, 86_000]
    for unit in ("s", "ms", "us", "ns"):
        for kind in (pa.timestamp(unit), pa.timestamp(unit, "Europe/Istanbul"), pa.duration(unit)):
            yield kind, [-2_000_000_000, 0, 1000, 2_000_000_000]


def nested_pools() -> Iterator[tuple[Any, list[Any]]]:
    for make in (pa.list_, pa.large_list, pa.list_view):
        yield make(pa.int32()), [[], [None], [1], [2, None, 3]]
    yield pa.list_(pa.float32(), 2), [[1.0, None], [2.0, 3.0]]
    yield pa.list_(pa.list_(pa.string())), [[], [None], [[]], [["a", None], [], ["b"]]]
    yield pa.map_(pa.string(), pa.int64()), [[], [("a", 1), ("b", None)]]
    inner = pa.struct([("x", pa.bool_()), pa.field("y", pa.int8(), nullable=False)])
    yield pa.struct([("a", pa.string()), ("b", pa.list_(inner))]), [
        {"a": None, "b": None}, {"a": "p", "b": []}, {"a": "q", "b": [None, {"x": None, "y": 1}, {"x": True, "y": 2}]}]


def table_of(kind: Any, pool: list[Any]) -> Any:
    """Row groups of one value, of two neighbours, and of any, so that statistics both keep and skip."""
    rng = random.Random(1)
    pool = [*pool, None]
    values = [value for value in pool for _ in range(GROUP_ROWS)]
    values += [pool[i - row % 2] for i in range(len(pool)) for row in range(GROUP_ROWS)]
    values += rng.choices(pool, k=GROUP_ROWS + 3)
    if isinstance(kind, pa.BaseExtensionType):
        column = pa.ExtensionArray.from_storage(kind, pa.array(values, kind.storage_type))
    else:
        column = pa.array(values, kind)
    return pa.table({"id": range(len(values)), "c": column})


def attempt(read: Callable[[], object]) -> str:
    """The answer as text, which tells NaN and the two zeros apart, or the kind of failure."""
    try:
        return repr(read())
    except (Exception, pl.exceptions.PanicException) as error:  # noqa: BLE001
        return f"{FAILS} {type(error).__name__}"


def read(peer: str, file: Path) -> Any:
    if peer == "pyarrow":
        return pq.read_table(file, page_checksum_verification=True)
    if peer == "duckdb":
        return duckdb.read_parquet(str(file)).to_arrow_table()
    return pl.read_parquet(file).to_arrow()


def values_as(peer: str, file: Path, kind: Any) -> list[Any]:
    column = read(peer, file)["c"]
    try:
        column = column.cast(kind)
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        pass  # the values may still be right, in the peer's own type
    return list(column.to_pylist())


def filtered(peer: str, file: Path, comparison: str, value: Any, in_memory: bool) -> list[int]:
    compare = COMPARISONS[comparison]
    if peer == "pyarrow":
        source = ds.dataset(file)
        literal = pa.scalar(value, pa.uint64()) if source.schema.field("c").type == pa.uint64() else value
        condition = ds.field("c").is_null() if value is None else compare(ds.field("c"), literal)
        table = source.to_table().filter(condition) if in_memory else source.to_table(filter=condition)
        return sorted(table["id"].to_pylist())
    if peer == "duckdb":
        rows = f"read_parquet('{file}')"
        if in_memory:
            duckdb.execute(f"CREATE OR REPLACE TABLE loaded AS FROM {rows}")
            rows = "loaded"
        where, arguments = ("c IS NULL", []) if value is None else (f"c {comparison} ?", [value])
        return sorted(row[0] for row in duckdb.execute(f"SELECT id FROM {rows} WHERE {where}", arguments).fetchall())
    frame = pl.read_parquet(file).lazy() if in_memory else pl.scan_parquet(file)
    return sorted(frame.filter(pl.col("c").is_null() if value is None else compare(pl.col("c"), value)).collect()["id"])


def keys_as(peer: str, folder: Path, kind: Any) -> list[Any]:
    schema = pa.schema([("k", kind)])
    if peer == "pyarrow":
        table = ds.dataset(folder, partitioning=ds.partitioning(schema, flavor="hive")).to_table()
    elif peer == "duckdb":
        declared = duckdb.from_arrow(schema.empty_table()).types[0]
        table = duckdb.sql(f"FROM read_parquet('{folder}/*/*.parquet', hive_types = {{'k': '{declared}'}})").to_arrow_table()
    else:
        declared_schema = pl.DataFrame(schema.empty_table()).schema
        table = pl.read_parquet(folder, hive_partitioning=True, hive_schema=declared_schema).to_arrow()
    return list(table["k"].cast(kind).to_pylist())


@dataclass
class Checker:
    binary: str
    scratch: Path
    verbose: bool
    spark_python: str
    outcomes: Counter[str] = field(default_factory=Counter)

    def write(self, table: Any, *flags: str) -> Path:
        source, dest = self.scratch / "input.arrow", self.scratch / "ours"
        with pa.ipc.new_file(source, table.schema) as writer:
            writer.write_table(table, max_chunksize=1 << 16)
        shutil.rmtree(dest, ignore_errors=True)
        subprocess.run([self.binary, "write", source, dest, *flags], check=True, stderr=subprocess.PIPE)
        return dest

    def write_both(self, table: Any, codec: str) -> tuple[Path, Path]:
        ours = self.write(table, "--compression", codec, "--row-group-rows", str(GROUP_ROWS), "--bloom", "c")
        copy = self.scratch / "copy.parquet"
        pq.write_table(table, copy, row_group_size=GROUP_ROWS, write_page_index=True, store_decimal_as_integer=True,
                       bloom_filter_options={} if table["c"].type in (pa.bool_(), pa.null()) else {"c": {"ndv": GROUP_ROWS}})
        return ours / "part-0.parquet", copy

    def judge(self, what: str, want: str, got: str, of_copy: Callable[[], object]) -> None:
        if got == want and not got.startswith(FAILS):
            outcome = "right"
        elif got == attempt(of_copy):
            outcome = "unsupported" if got.startswith(FAILS) else "excused"
        else:
            outcome = "wrong"
        self.outcomes[outcome] += 1
        if outcome == "wrong" or self.verbose and outcome != "right":
            print(f"{outcome}: {what}: {got[:200]}, want {want[:200]}")

    def types(self) -> None:
        for n, (kind, pool) in enumerate([*flat_pools(), *nested_pools()]):
            table = table_of(kind, pool)
            ours, copy = self.write_both(table, CODECS[n % len(CODECS)])
            for peer in PEERS:
                self.judge(f"{peer} reads {kind}", repr(table["c"].to_pylist()),
                           attempt(partial(values_as, peer, ours, kind)), partial(values_as, peer, copy, kind))

    def filters(self) -> None:
        for kind, pool in flat_pools():
            ours, copy = self.write_both(table_of(kind, pool), "zstd")
            literals = table_of(kind, pool)["c"].to_pylist()[: len(pool) * GROUP_ROWS : GROUP_ROWS]
            for comparison, value in [("=", None), *((c, v) for c in COMPARISONS for v in literals)]:
                for peer in PEERS:
                    scan = partial(filtered, peer, comparison=comparison, value=value, in_memory=False)
                    self.judge(f"{peer} filters {kind} {comparison} {value!r}",
                               attempt(partial(filtered, peer, ours, comparison, value, True)),
                               attempt(partial(scan, ours)), partial(scan, copy))

    def keys(self) -> None:
        texts = ["", " ", "a b", "a/b", "a=b", "a+b", "%41", "100%", "é", "日本", "NULL", "007", "..", "a.", "a\\b",
                 "a\nb", "'\"", "*?[", "__HIVE_DEFAULT_PARTITION__"]
        for kind, values in (
            (pa.string(), [None, *texts]), (pa.int64(), [None, -(1 << 63), 0]), (pa.uint64(), [(1 << 64) - 1]),
            (pa.bool_(), [True, False]), (pa.float64(), [0.1, -1e300, 5.0, NAN, -INF]),
            (pa.decimal128(9, 2), [Decimal("-0.50")]), (pa.date32(), [date(2031, 3, 1)]), (pa.time64("us"), [1_500_000]),
            (pa.timestamp("us"), [datetime.fromisoformat("2031-03-01 15:04:05.25")]),
            (pa.timestamp("us", "Europe/Istanbul"), [1_900_000_000_000_000]),
        ):
            for value in values:
                table = pa.table({"id": [1], "k": pa.array([value], kind)})
                ours, copy = self.write(table, "--partition-by", "k"), self.scratch / "copy"
                shutil.rmtree(copy, ignore_errors=True)
                ds.write_dataset(table, copy, format="parquet", partitioning=["k"], partitioning_flavor="hive")
                for peer in PEERS:
                    self.judge(f"{peer} reads the key {kind} {value!r}", repr(table["k"].to_pylist()),
                               attempt(partial(keys_as, peer, ours, kind)), partial(keys_as, peer, copy, kind))

    def unchanged(self, what: str, before: object, after: object) -> None:
        """before is None if the peer could not read even the original."""
        outcome = "unsupported" if before is None else "right" if after == before else "wrong"
        self.outcomes[outcome] += 1
        if isinstance(before, list) and isinstance(after, list):
            before, after = next(((x, y) for x, y in zip(before, after, strict=False) if x != y), (len(before), len(after)))
        if outcome == "wrong" or self.verbose and outcome != "right":
            print(f"{outcome}: {what}: {str(after)[:2000]}, want {str(before)[:2000]}")

    def rewrites(self) -> None:
        for comparison in readback_rewrites.compare(self.binary, self.scratch):
            self.unchanged(*comparison)

    def spark(self) -> None:
        command = [self.spark_python, str(Path(__file__).with_name("readback_spark.py")), self.binary, str(self.scratch)]
        for line in subprocess.run(command, check=True, capture_output=True).stdout.splitlines():
            self.unchanged(*json.loads(line))

    def sizes(self) -> None:
        shapes = {
            "readings": """printf('A%07d', i) AS id, ['north', 'south', 'east'][1 + (hash(i) % 3)::INT] AS region,
                (hash(i, 1) % 100000)::BIGINT AS counter, (hash(i, 2) % 10000000) / 1e6 AS pressure,
                TIMESTAMP '2031-01-01' + to_seconds((hash(i, 3) % 2500000)::BIGINT) AS read_at""",
            "logs": """i AS id, i // 20 AS session, 'GET /item/' || hash(i) % 30000 || '?from=' || hash(i, 1) % 50 AS request,
                CASE WHEN hash(i, 2) % 50 = 0 THEN md5(i::VARCHAR) END AS trace""",
            "orders": """i // 4 AS id, ((hash(i) % 5000000) / 100)::DECIMAL(15, 2) AS price, hash(i, 1) % 9 = 0 AS returned,
                DATE '2031-01-01' + (hash(i, 2) % 2000)::INT AS day, range((hash(i, 3) % 4)::INT) AS tags""",
        }
        print(f"{'size over pyarrow':<18}", *(f"{codec:>7}" for codec in CODECS))
        for name, columns in shapes.items():
            table, copy = duckdb.sql(f"SELECT {columns} FROM range(1200000) t(i)").to_arrow_table(), self.scratch / "copy.parquet"
            ratios = []
            for codec in CODECS:
                pq.write_table(table, copy, compression=codec)
                ours = self.write(table, "--compression", codec) / "part-0.parquet"
                ratios.append(ours.stat().st_size / copy.stat().st_size)
                self.outcomes["right" if ratios[-1] <= 1.1 and pq.read_table(ours) == pq.read_table(copy) else "wrong"] += 1
            print(f"{name:<18}", *(f"{ratio:>7.2f}" for ratio in ratios))


def main() -> int:
    checks = ("types", "filters", "keys", "sizes", "rewrites", "spark")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary")
    parser.add_argument("checks", nargs="*", metavar="|".join(checks))
    parser.add_argument("--verbose", action="store_true", help="also list what is excused or unsupported")
    parser.add_argument("--spark-python", default=sys.executable, help="a Python that has pyspark")
    options = parser.parse_args()
    if unknown := set(options.checks) - set(checks):
        parser.error(f"there is no check named {unknown.pop()}")
    wrong = 0
    for name in options.checks or checks[:-1]:
        with tempfile.TemporaryDirectory() as scratch:
            checker = Checker(options.binary, Path(scratch), options.verbose, options.spark_python)
            try:
                getattr(checker, name)()
            except subprocess.CalledProcessError as error:
                print(f"{name}: a command failed: {error.stderr.decode().strip()}")
                return 1
        print(f"{name}:", ", ".join(f"{checker.outcomes[o]} {o}" for o in ("right", "excused", "unsupported", "wrong")))
        wrong += checker.outcomes["wrong"]
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main())
