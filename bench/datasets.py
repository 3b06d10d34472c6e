"""Builds the benchmark's datasets. Every value derives from a row number, so builds repeat."""

import subprocess
import tarfile
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import polars as pl
import pyarrow.parquet as pq

import duckdb2


def uniform(salt: str, n: int, of: str = "i") -> str:
    """SQL for an integer in [0, n), fixed by a column and the salt.

    The outer hash matters: one hash alone leaves the low bits of two salts correlated.
    """
    return f"(hash(hash({of}, '{salt}')) % {n})::BIGINT"


def pick(salt: str, *words: str, of: str = "i") -> str:
    return f"{list(words)}[1 + {uniform(salt, len(words), of)}]"


def meters_sql(subscribers: int) -> str:
    return f"""
        SELECT printf('A%07d', s) AS subscriber,
               printf('2026-%02d', p) AS period,
               {pick('r', 'dogu', 'bati', 'kuzey', 'guney', 'merkez', of='s')} AS region,
               {pick('t', 'residential', 'commercial', of='s')} AS type,
               10000 + {uniform('e', 60000, of='s')} + 27 * p AS index,
               4 + {uniform('m', 46)} AS m3,
               make_timestamp(2026, p, 1, 0, 0, 0) + to_seconds({uniform('w', 28 * 86400)}) AS read_at,
               CASE WHEN {uniform('n', 20)} > 0 THEN {uniform('p', 10**7)} / 1e6 END AS pressure
        FROM (SELECT i, i % {subscribers} AS s, 1 + i // {subscribers} AS p
              FROM range({subscribers * 12}) t(i))"""


def lineitem_sql(rows: int) -> str:
    """The columns and value ranges of TPC-H's lineitem; not the output of its generator."""
    words = ("carefully", "final", "deposits", "special", "requests", "ironic", "packages", "sleep",
             "quickly", "pending", "accounts", "above", "the", "express", "bold", "theodolites")
    comment = " || ' ' || ".join(pick(f"c{k}", *words) for k in range(5))
    return f"""
        SELECT i // 4 AS l_orderkey, {uniform('k', 200000)} AS l_partkey,
               (1 + {uniform('q', 50)})::DECIMAL(15, 2) AS l_quantity,
               ((90000 + {uniform('e', 10400000)}) / 100)::DECIMAL(15, 2) AS l_extendedprice,
               ({uniform('d', 11)} / 100)::DECIMAL(15, 2) AS l_discount,
               ({uniform('t', 9)} / 100)::DECIMAL(15, 2) AS l_tax,
               {pick('f', 'A', 'N', 'R')} AS l_returnflag, {pick('s', 'F', 'O')} AS l_linestatus,
               DATE '1992-01-02' + {uniform('h', 2526)}::INT AS l_shipdate,
               {pick('m', 'AIR', 'FOB', 'MAIL', 'RAIL', 'REG AIR', 'SHIP', 'TRUCK')} AS l_shipmode,
               {comment} AS l_comment
        FROM range({rows}) t(i)"""


def groups_sql(rows: int) -> str:
    """The group-by table of H2O's db-benchmark, with K = 100."""
    return f"""
        SELECT printf('id%03d', 1 + {uniform('1', 100)}) AS id1,
               printf('id%03d', 1 + {uniform('2', 100)}) AS id2,
               printf('id%010d', 1 + {uniform('3', rows // 100)}) AS id3,
               (1 + {uniform('4', 100)})::INT AS id4, (1 + {uniform('5', 100)})::INT AS id5,
               (1 + {uniform('6', rows // 100)})::INT AS id6,
               (1 + {uniform('7', 5)})::INT AS v1, (1 + {uniform('8', 15)})::INT AS v2,
               {uniform('9', 10**8)} / 1e6 AS v3
        FROM range({rows}) t(i)"""


def keys_sql(rows: int, value: str) -> str:
    """One side of the high-cardinality join: keys drawn uniformly, so some repeat and some miss."""
    return f"SELECT {uniform(value, rows)} - {rows // 2} AS key, i AS {value} FROM range({rows}) t(i)"


def ticks_sql(rows: int, value: str) -> str:
    """Ticks in no order, each at an instant of its own, spread over about 12 days."""
    step = 10**12 // rows
    return f"""
        SELECT printf('S%03d', {uniform(value + 's', 500)}) AS symbol,
               TIMESTAMP '2026-01-05' + to_microseconds(i * {step} + {uniform(value + 't', step)}) AS ts,
               {uniform(value, 10**6)} / 100 AS {value}
        FROM range({rows}) t(i) ORDER BY {uniform(value + 'o', 2**62)}, i"""


def tagged_sql(rows: int) -> str:
    """Events with a list of up to six tags, and a JSON document as text."""
    tags = ", ".join(f"'t' || {uniform(f'g{k}', 200)}" for k in range(6))
    return f"""
        SELECT i AS id, [{tags}][1:{uniform('n', 7)}] AS tags,
               printf('{{"user": %d, "agent": {{"os": "%s"}}, "city": "c%d", "ms": %d}}', {uniform('u', 10**6)},
                      {pick('o', 'linux', 'mac', 'windows')}, {uniform('c', 1000)}, {uniform('m', 5000)}) AS payload
        FROM range({rows}) t(i)"""


def tpc(suite: str, generator: str, scale: float, to: Path) -> None:
    """Writes a TPC suite's tables as its own generator makes them, and its statements."""
    for statement in ("ATTACH ':memory:' AS made", "USE made", f"CALL {generator}(sf = {scale})",
                      f"EXPORT DATABASE '{to}' (FORMAT parquet)", "USE memory", "DETACH made",
                      f"COPY (FROM {suite}_queries()) TO '{to}/_queries.json' (ARRAY)"):
        duckdb2.run(statement)
    for script in to.glob("*.sql"):
        script.unlink()


def flights(to: Path) -> None:
    """Three million flights of 2001 and their airports, at any scale.

    They are the US Bureau of Transportation Statistics' and the FAA's, as the Vega project publishes them.
    """
    with tempfile.TemporaryDirectory() as scratch:
        name = subprocess.check_output(["npm", "pack", "--silent", "vega-datasets@3.2.1"], cwd=scratch, text=True)
        with tarfile.open(Path(scratch, name.strip())) as archive:
            archive.extractall(scratch, filter="data")
        data = Path(scratch, "package/data")
        (to / "flights.parquet").write_bytes((data / "flights-3m.parquet").read_bytes())
        pl.read_csv(data / "airports.csv", infer_schema_length=None).write_parquet(to / "airports.parquet")


def wide_sql(rows: int) -> str:
    """200 columns: small integers, floats and words in turn."""
    kinds = (lambda salt: f"{uniform(salt, 1000)}::INT", lambda salt: f"{uniform(salt, 10**6)} / 100",
             lambda salt: f"'w' || {uniform(salt, 50)}")
    return f"SELECT {', '.join(f'{kinds[k % 3](str(k))} AS c{k}' for k in range(200))} FROM range({rows}) t(i)"


def documents_sql(rows: int) -> str:
    """Texts of about 2,000 bytes, in words drawn from 5,000."""
    word = f"substr(md5(({uniform('w', 5000, of='i * 250 + k')})::VARCHAR), 1, 7)"
    return f"""SELECT i AS id, {uniform('t', 20)} AS topic,
                      array_to_string([{word} FOR k IN range(250)], ' ') AS body FROM range({rows}) t(i)"""


def sparse_sql(rows: int) -> str:
    """Columns that are null in 98 rows of 100."""
    def seldom(salt: str, value: str) -> str:
        return f"CASE WHEN {uniform(salt + '?', 50)} = 0 THEN {value} END AS {salt}"
    return f"""SELECT {seldom('a', uniform('a', 1000))}, {seldom('b', uniform('b', 10**6) + ' / 100')},
                      {seldom('c', "'note ' || " + uniform('c', 10**5))} FROM range({rows}) t(i)"""


def build(root: Path, scale: float, names: set[str]) -> None:
    """Writes each named dataset that is missing under root, with its writer's default settings."""
    con = duckdb.connect()
    con.sql("SET enable_progress_bar = false")

    def n(rows: int) -> int:
        return int(rows * scale)

    def by_pyarrow(sql: str, *keys: str) -> Callable[[Path], object]:
        def write(to: Path) -> None:
            table = con.sql(sql).to_arrow_table()
            for values, part in pl.DataFrame(table.select(keys)).with_row_index().group_by(keys):
                folder = to.joinpath(*(f"{key}={value}" for key, value in zip(keys, values)))
                folder.mkdir(parents=True, exist_ok=True)
                rows = table.slice(part["index"][0], len(part))  # a partition's rows are adjacent
                pq.write_table(rows.drop_columns(list(keys)), folder / "part-0.parquet")
        return write

    def by_duckdb(sql: str, options: str = "FORMAT parquet", name: str = "part-0.parquet") -> Callable[[Path], object]:
        return lambda to: con.sql(f"COPY ({sql}) TO '{to / name}' ({options})")

    def by_polars(sql: str) -> Callable[[Path], object]:
        return lambda to: con.sql(sql).pl().write_parquet(to / "part-0.parquet")

    def in_one_row_group(sql: str) -> Callable[[Path], object]:
        return lambda to: pq.write_table(con.sql(sql).to_arrow_table(), to / "part-0.parquet", row_group_size=1 << 26)

    days = max(1, n(500))
    events = f"""SELECT (DATE '2025-01-01' + (i // 2000)::INT)::VARCHAR AS day, 's' || i // 200 % 10 AS site,
                        i AS id, {uniform('v', 1000)} AS value FROM range({days * 2000}) t(i)"""
    writers = {
        "meters": by_pyarrow(meters_sql(n(2_000_000)), "period"),
        "events": by_pyarrow(events, "day", "site"),
        "lineitem": by_duckdb(lineitem_sql(n(12_000_000))),
        "lineitem_zstd": by_duckdb(lineitem_sql(n(12_000_000)), "FORMAT parquet, COMPRESSION zstd"),
        "groups": by_duckdb(groups_sql(n(10_000_000))),
        "x": by_duckdb(keys_sql(n(10_000_000), "xv")),
        "y": by_duckdb(keys_sql(n(10_000_000), "yv")),
        "names": by_duckdb(f"SELECT (i + 1)::INT AS id6, 'n' || i % 50 AS name FROM range({n(100_000)}) t(i)"),
        "trades": by_duckdb(ticks_sql(n(2_000_000), "price")),
        "quotes": by_duckdb(ticks_sql(n(10_000_000), "bid")),
        "tagged": by_duckdb(tagged_sql(n(5_000_000))),
        "tpch": lambda to: tpc("tpch", "dbgen", 2 * scale, to),
        "flights": flights,
        "meters_csv": by_duckdb(meters_sql(n(500_000)), "FORMAT csv", "meters.csv"),
        "meters_polars": by_polars(meters_sql(n(1_000_000))),
        "meters_one_group": in_one_row_group(meters_sql(n(1_000_000))),
        "orders": lambda to: subprocess.run(["parquetgo", to / "part-0.parquet", str(n(10_000_000))], check=True),
        "wide": by_duckdb(wide_sql(n(500_000))),
        "documents": by_duckdb(documents_sql(n(100_000))),
        "sparse": by_duckdb(sparse_sql(n(30_000_000))),
    }
    for name, write in writers.items():
        if name not in names or (root / name).exists():
            continue
        print(f"building {name}", flush=True)
        partial = root / f".{name}"
        partial.mkdir(parents=True, exist_ok=True)
        write(partial)
        partial.rename(root / name)
