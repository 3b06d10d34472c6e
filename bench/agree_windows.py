"""Compares dsscan with DuckDB on random window queries, some of them under a memory limit of 1 MiB."""

import random
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from agree import Case, main

SIZES = (0, 1, 9, 200, 200, 3000, 3000, 20_000)
NUMBERS = ("small", "wide", "real", "money")
VALUES = (*NUMBERS, "word", "day", "at", "flag")
# The offsets of a RANGE that suit each key.
DISTANCES = {
    "small": ("0", "1", "3", "1.5"),
    "wide": ("0", "10", "2000"),
    "real": ("0", "0.25", "7"),
    "money": ("0.01", "2", "30.5"),
    "day": ("INTERVAL 1 DAY", "INTERVAL 1 MONTH", "INTERVAL 36 HOUR", "3"),
    "at": ("INTERVAL 90 MINUTE", "INTERVAL 2 DAY", "INTERVAL 1 MONTH"),
}


def write_table(r: random.Random, rows: int, path: Path) -> None:
    """Every column but id has nulls and ties."""
    start = datetime(2031, 1, 20, tzinfo=UTC)
    makers = {
        "few": (pa.string(), lambda: r.choice("abc")),
        "many": (pa.int64(), lambda: r.randrange(rows // 6 + 1)),
        "small": (pa.int32(), lambda: r.randrange(-5, 12)),
        "wide": (pa.int64(), lambda: r.randrange(-9000, 9000)),
        "real": (pa.float64(), lambda: r.randrange(-400, 400) / 4),
        "money": (pa.decimal128(9, 2), lambda: Decimal(r.randrange(-5000, 5000)) / 100),
        "word": (pa.string(), lambda: "w" * r.randrange(10) + str(r.randrange(30))),
        "day": (pa.date32(), lambda: date(2031, 1, 20) + timedelta(r.randrange(90))),
        "at": (pa.timestamp("us"), lambda: start + timedelta(minutes=30 * r.randrange(4000))),
        "flag": (pa.bool_(), lambda: r.random() < 0.7),
    }
    columns = {"id": pa.array(range(rows), pa.int64())}
    for name, (kind, make) in makers.items():
        columns[name] = pa.array([None if r.random() < 0.1 else make() for _ in range(rows)], kind)
    pq.write_table(pa.table(columns), path, row_group_size=1500)


def quoted(column: str) -> str:
    return f'"{column}"' if column == "at" else column


def function(r: random.Random, rows: int) -> tuple[str, bool]:
    """Returns a call, and whether it depends on the order of the rows that tie."""
    x, y, value = r.choice(NUMBERS), r.choice(NUMBERS), quoted(r.choice(VALUES))
    nulls, distinct = r.choice(("", " IGNORE NULLS")), r.choice(("", "", "DISTINCT "))
    where = r.choice(("", "", " FILTER (WHERE flag)", " FILTER (WHERE small > 2)"))
    calls = [
        (r.choice(("rank()", "dense_rank()", "percent_rank()", "cume_dist()")), False),
        (r.choice(("row_number()", f"ntile({r.choice((1, 3, 50))})")), True),
        (f"{r.choice(('lag', 'lead'))}({value}{r.choice(('', ', 2', ', -1', ', 0', f', 300, {value}'))}{nulls})", True),
        (f"lag({x}, 1, 7{nulls})", True),
        (f"{r.choice(('first_value', 'last_value'))}({value}{nulls})", True),
        (f"nth_value({value}, {r.choice((1, 2, 40))}{nulls})", True),
        (f"count({r.choice(('*', value, 'DISTINCT ' + value))}){where}", False),
        (f"{r.choice(('sum', 'avg'))}({distinct}{x}){where}", False),
        (f"{r.choice(('min', 'max'))}({value}){where}", False),
        (f"{r.choice(('bool_and', 'bool_or'))}(flag){where}", False),
        (f"{r.choice(('var_samp', 'var_pop'))}({distinct}{x}){where}", False),
        (f"covar_pop({x}, {y}){where}", False),
        (f"median({r.choice(('small', 'wide', 'real'))}){where}", False),
        (f"quantile_cont(real, {r.choice(('0.25', '[0, 0.5, 1]'))}){where}", False),
        (f"quantile_disc({value}, {r.choice((0, 0.25, 1))}){where}", False),
        (f"{r.choice(('arg_min', 'arg_max'))}({value}, id * 7919 % 20011){where}", False),
        (f"{r.choice(('first', 'last'))}({value} ORDER BY {x} DESC, id)", False),
    ]
    if rows <= 200:
        calls += [
            (f"list({value}){where}", True),
            (f"string_agg(word, '|' ORDER BY {x}, id){where}", False),
            # Of a column that also orders the window, DuckDB gives this list out of order.
            (f"list(DISTINCT small % 4 ORDER BY small % 4){where}", False),
        ]
    return r.choice(calls)


def frame(r: random.Random, unit: str, offsets: tuple[str, ...]) -> str:
    edges = ["UNBOUNDED PRECEDING", "{} PRECEDING", "CURRENT ROW", "{} FOLLOWING", "UNBOUNDED FOLLOWING"]
    while True:
        start, end = sorted((r.randrange(4), r.randrange(1, 5)))
        first, second = r.choice(offsets or ("",)), r.choice(offsets or ("",))
        if start == end:  # DuckDB miscounts a frame that ends before it starts
            second = first
        if start < 4 and end > 0 and (offsets or start % 2 == end % 2 == 0):
            break
    exclude = r.choice(("", "", "", " EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"))
    return f"{unit} BETWEEN {edges[start].format(first)} AND {edges[end].format(second)}{exclude}"


def window(r: random.Random, rows: int) -> str:
    call, sees_ties = function(r, rows)
    unit = r.choice(("", "ROWS", "ROWS", "RANGE", "GROUPS"))
    if call.startswith(("lag", "lead", "row_number", "ntile")) or call.endswith("()"):
        unit = ""
    keys = r.sample(VALUES, r.choice((0, 1, 1, 1, 2)))
    if sees_ties or unit == "ROWS":  # DuckDB leaves ties in any order
        keys.append("id")
    offsets = DISTANCES.get(keys[0], ()) if len(keys) == 1 else ()
    if unit != "RANGE":
        offsets = ("0", "1", "2", "5", "700") if keys else ()
    partition = r.choice(("", "few", "few", "many", "few, small", "wide % 3"))
    order = ", ".join(quoted(key) + r.choice(("", " DESC")) + r.choice(("", "", " NULLS FIRST")) for key in keys)
    clauses = (partition and f"PARTITION BY {partition}", order and f"ORDER BY {order}", unit and frame(r, unit, offsets))
    return f"{call} OVER ({' '.join(filter(None, clauses))})"


def cases(r: random.Random, folder: Path) -> Iterator[Case]:
    for number, rows in enumerate(SIZES):
        write_table(r, rows, folder / f"{number}.parquet")
    while True:
        number = r.randrange(len(SIZES))
        path = folder / f"{number}.parquet"
        windows, keep = [window(r, SIZES[number]) for _ in range(r.choice((1, 1, 2)))], "TRUE"
        if r.random() < 0.15:
            order = f"{quoted(r.choice(VALUES))} {r.choice(('', 'DESC', 'NULLS FIRST'))}"
            call, order = r.choice((("rank()", order), ("row_number()", f"{order}, id")))
            windows = [f"{call} OVER (PARTITION BY {r.choice(('few', 'many'))} ORDER BY {order})"]
            keep = r.choice(("w0 = 1", "w0 <= 3", "w0 < 3 AND flag", "w0 BETWEEN 2 AND 20"))
        elif r.random() < 0.2:
            keep = r.choice(("few = 'a'", "small > 0"))
        derived = ", ".join(f"{text} AS w{i}" for i, text in enumerate(windows))
        columns = ", ".join(["id"] + [f"w{i}" for i in range(len(windows))])
        limits = r.choice(([], ["--memory-limit", "1MiB"], ["--threads", "1"], ["--no-pushdown"]))
        ordered = r.random() < 0.7
        arguments = ["query", str(path), "--derive", derived, "--filter", keep, "--select", columns, *limits]
        yield Case(
            arguments + ([] if ordered else ["--unordered"]),
            f"SELECT {columns} FROM (SELECT *, {derived} FROM '{path}') WHERE {keep} ORDER BY id",
            ordered,
        )


if __name__ == "__main__":
    main(__doc__, cases)
