"""Compares random aggregates, with DISTINCT, ORDER BY and FILTER, with DuckDB's."""

import random
from collections.abc import Callable, Iterator
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from agree import Case, main

START = datetime.fromisoformat("2031-03-01")

# Each column's type, and its value for a small number.
COLUMNS: dict[str, tuple[pa.DataType, Callable[[int], object]]] = {
    "i": (pa.int32(), lambda n: n - 9),
    "big": (pa.int64(), lambda n: 2**62 + n),
    "f": (pa.float64(), lambda n: n / 8 - 2),
    "d": (pa.decimal128(12, 2), lambda n: Decimal(n * 37 - 200) / 100),
    "wide": (pa.decimal128(38, 3), lambda n: Decimal(10**22 * (n - 5)) + n),
    "s": (pa.string(), lambda n: "" if n == 1 else f"{'aéZ'[n % 3]} shared prefix {n}"),
    "b": (pa.bool_(), lambda n: n % 2 == 0),
    "day": (pa.date32(), lambda n: date(2031, 1, 1) + timedelta(days=7 * n)),
    "ts": (pa.timestamp("us"), lambda n: START + timedelta(seconds=n * n, microseconds=n)),
    "clock": (pa.time64("us"), lambda n: time(n % 24, n % 60)),
    "tags": (pa.list_(pa.int32()), lambda n: [None if k == 2 else n % 4 for k in range(n % 5)]),
    "pair": (pa.struct([("a", pa.int32()), ("t", pa.string())]), lambda n: {"a": n % 3, "t": str(n) if n % 4 else None}),
}
DURATION = "(ts - TIMESTAMP '2031-03-01')"
CONDITIONS = ["i > 0", "b", "s IS NULL", "f < -5", "id % 3 = 1 AND NOT b", "day >= DATE '2031-02-01' OR i = 0"]


def write_table(r: random.Random, path: Path) -> None:
    rows = r.choice([0, 1, 12, 300, 3000])
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, (kind, value) in (COLUMNS | {"k": (pa.int32(), int)}).items():
        values, nulls = r.choice([2, 5, 40, 200]), r.choice([0, 0, 0.2, 0.9])
        columns[name] = pa.array([None if r.random() < nulls else value(r.randrange(values)) for _ in range(rows)], kind)
    pq.write_table(pa.table(columns), path, row_group_size=r.choice([50, 1000]))


def direction(r: random.Random) -> str:
    return r.choice(["", " DESC"]) + r.choice(["", " NULLS FIRST", " NULLS LAST"])


def fractions(r: random.Random) -> str:
    return r.choice(["0", "0.07", "0.25", "0.5", "0.9", "1", "[0.9, 0.1, 0.5]"])


def call(r: random.Random) -> tuple[str, str]:
    """Returns one aggregate for dsscan, and for DuckDB, which is told to break ties as dsscan does."""
    x, y = r.choices([*COLUMNS, DURATION], k=2)
    function, rest = r.choice(["ordered", "ordered", "by", "quantile", "number", "time", "count"]), ""
    match function:
        case "ordered":
            function = r.choice(["first", "last", "any_value", "list", "array_agg", "mode", "string_agg"])
            if function == "string_agg":
                x, rest = r.choice(["s", "i", "b", "day", "d"]), r.choice(["", ", ' | '", ", ''"])
        case "by":
            function, rest = r.choice(["arg_min", "arg_max", "min_by", "max_by", "arg_min_null", "arg_max_null"]), f", {y}"
        case "quantile":
            function, rest = "quantile_disc", f", {fractions(r)}"
        case "number":
            function, x = r.choice(["sum", "avg", "min", "max", "median", "quantile_cont", "var_pop"]), r.choice(["i", "f"])
            rest = f", {fractions(r)}" if function == "quantile_cont" else ""
        case "time":
            function, x = r.choice(["avg", "median"]), r.choice(["day", "ts", "clock", DURATION])
    distinct = "DISTINCT " if r.random() < 0.25 else ""
    keys = [r.choice(list(COLUMNS)) + direction(r) for _ in range(r.choice([0, 0, 1, 2]))]
    ties = ["id"]
    if distinct:  # DuckDB then orders only by the arguments
        keys, ties = [x + direction(r)], []
        if function.startswith(("arg", "min_", "max_")):
            distinct, ties = "", ["id"]
    if function.startswith("quantile"):  # DuckDB counts from the top by negating the fraction, which fails for 0
        keys, ties = r.choice([[], [f"{x} DESC"]]) if rest != ", 0" else [], []
    where = f" FILTER (WHERE {r.choice(CONDITIONS)})" if r.random() < 0.4 else ""

    def spell(order: list[str]) -> str:
        return f"{function}({distinct}{x}{rest}{' ORDER BY ' if order else ''}{', '.join(order)}){where}"

    theirs = spell(keys + ties)
    if function == "avg" and x == DURATION:  # DuckDB adds the remainder of the division to a mean of intervals
        theirs = f"to_microseconds(round({theirs.replace(x, f'epoch_us({x})')})::BIGINT)"
    return spell(keys), theirs


def cases(r: random.Random, folder: Path) -> Iterator[Case]:
    while True:
        path = folder / f"{r.getrandbits(64)}.parquet"
        write_table(r, path)
        for _ in range(20):
            calls = [call(r) for _ in range(r.randint(1, 3))]
            ours, theirs = (", ".join(f"{pair[side]} AS a{n}" for n, pair in enumerate(calls)) for side in (0, 1))
            limits = r.choice([[], ["--memory-limit", "1MiB", "--threads", "3"], ["--no-pushdown"]])
            if key := r.choice(["", "k", "s"]):
                yield Case(["query", str(path), "--group-by", key, "--agg", ours, "--sort", key, *limits],
                           f"SELECT {key}, {theirs} FROM '{path}' GROUP BY {key} ORDER BY {key}")
            else:
                yield Case(["query", str(path), "--agg", ours, *limits], f"SELECT {theirs} FROM '{path}'")


if __name__ == "__main__":
    main(__doc__, cases)
