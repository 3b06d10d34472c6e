"""What the scripts agree_*.py share: they make random cases, and this compares dsscan with DuckDB on each."""

import argparse
import math
import random
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from itertools import islice
from pathlib import Path

import duckdb
import pyarrow as pa


@dataclass
class Case:
    """One query, as the arguments of dsscan and in SQL. The two agree if both fail, too."""

    arguments: list[str]
    sql: str
    ordered: bool = True


def same(ours: object, theirs: object) -> bool:
    """Whether two values are equal, but for their types and for the rounding of floats."""
    if isinstance(ours, timedelta) and isinstance(theirs, pa.MonthDayNano) and not theirs.months:
        return ours == timedelta(days=theirs.days, microseconds=theirs.nanoseconds // 1000)
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return same(list(ours.items()), list(theirs.items()))
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        return len(ours) == len(theirs) and all(map(same, ours, theirs))
    numbers = int | float | Decimal
    if isinstance(ours, numbers) and isinstance(theirs, numbers) and float in (type(ours), type(theirs)):
        return math.isclose(ours, theirs, rel_tol=1e-9, abs_tol=1e-9) or math.isnan(ours) and math.isnan(theirs)
    return ours == theirs


def rows_of(table: pa.Table, ordered: bool) -> list[tuple[object, ...]]:
    rows = list(zip(*(column.to_pylist() for column in table.columns)))
    return rows if ordered else sorted(rows, key=repr)


def compare(binary: str, db: duckdb.DuckDBPyConnection, case: Case) -> tuple[str, str]:
    """Returns "same", "both fail" or "differ", and for the last, how."""
    done = subprocess.run([binary, *case.arguments, "--format", "arrow"], capture_output=True, check=False)
    message = done.stderr.decode(errors="replace").strip()
    try:
        theirs = rows_of(db.execute(case.sql).to_arrow_table(), case.ordered)
    except duckdb.Error as error:
        if done.returncode and "goroutine " not in message:
            return "both fail", ""
        return "differ", f"DuckDB fails: {error}\ndsscan: {message}"
    if done.returncode:
        return "differ", f"dsscan fails: {message}"
    ours = rows_of(pa.ipc.open_stream(done.stdout).read_all(), case.ordered)
    for number, (our_row, their_row) in enumerate(zip(ours, theirs), 1):
        if not same(our_row, their_row):
            return "differ", f"row {number}: dsscan gives {our_row}, and DuckDB {their_row}"
    if len(ours) != len(theirs):
        return "differ", f"dsscan gives {len(ours)} rows, and DuckDB {len(theirs)}"
    return "same", ""


def main(description: str | None, cases: Callable[[random.Random, Path], Iterator[Case]]) -> None:
    """Runs the first cases of an endless series, which may keep its files in the given folder."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("binary")
    parser.add_argument("--cases", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    db = duckdb.connect(config={"threads": 1})
    db.execute("SET TimeZone = 'UTC'")
    counts = dict.fromkeys(["same", "both fail", "differ"], 0)
    with tempfile.TemporaryDirectory() as folder:
        for case in islice(cases(random.Random(options.seed), Path(folder)), options.cases):
            verdict, how = compare(options.binary, db, case)
            counts[verdict] += 1
            if how:
                print(f"dsscan {shlex.join(case.arguments)}\n{how}\n")
    print(", ".join(f"{verdict}: {count}" for verdict, count in counts.items()))
    sys.exit(counts["differ"] > 0 or counts["same"] < counts["both fail"])
