"""Has delta-rs write random histories, and checks that dsscan reads every version as it was when it was the latest.

Needs deltalake and pyarrow. Each version is read whole, and with random filters with and without pushdown.
delta-rs gives the files and their keys. Their rows are read and filtered here, since it trusts statistics that it
should not: it reads a file of only empty lists as nulls.
"""

import argparse
import datetime
import math
import operator
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import DeltaTable, __version__, write_deltalake

Row = dict[str, Any]
Maker = Callable[[random.Random], Any]

NOON = datetime.datetime(2031, 1, 1, 12, tzinfo=datetime.UTC)
WORDS = ["a", "b c", "x/y=z", "50%", "é", "😀", "it's", "k" * 70 + "a", "k" * 70 + "z", "k" * 31 + "😀" * 12]
COLUMNS: dict[str, tuple[pa.DataType, Maker]] = {
    "small": (pa.int16(), lambda r: r.randint(-2, 2)),
    "huge": (pa.int64(), lambda r: r.choice([-1, 1]) * (2**62 + r.randint(0, 3))),
    "flag": (pa.bool_(), lambda r: r.random() < 0.5),
    "word": (pa.string(), lambda r: r.choice(WORDS[:7])),
    "prose": (pa.string(), lambda r: r.choice(WORDS)),
    "ratio": (pa.float64(), lambda r: r.choice([float("nan"), float("inf"), -0.0, 0.1, 2.5, -1e300])),
    "money": (pa.decimal128(9, 2), lambda r: Decimal(r.randint(-999, 999)).scaleb(-2)),
    "exact": (pa.decimal128(26, 4), lambda r: Decimal(r.choice([-1, 1]) * (10**21 + r.randint(0, 9))).scaleb(-4)),
    "day": (pa.date32(), lambda r: datetime.date(r.choice([1969, 2031]), 1, r.randint(1, 2))),
    "moment": (pa.timestamp("us", "UTC"), lambda r: NOON + datetime.timedelta(microseconds=r.choice([0, 1, 999, 1500]))),
    "wall": (pa.timestamp("us"), lambda r: NOON.replace(tzinfo=None, year=r.choice([1960, 2031]), microsecond=r.choice([0, 7]))),
    "inner": (pa.struct([("n", pa.int32())]), lambda r: {"n": r.choice([None, 1, 2, 3])}),
    "items": (pa.list_(pa.int64()), lambda r: [r.randint(0, 9) for _ in range(r.randint(0, 2))]),
}
ENGINE: dict[str, Any] = {"engine": "rust"} if __version__.startswith("0.") else {}  # later the only one
KEYS = ["small", "flag", "word", "day", "moment"]
OPERATORS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class History:
    def __init__(self, root: Path, seed: int) -> None:
        self.root, self.random, self.next_id = root, random.Random(seed), 0
        self.keys = self.random.sample(KEYS, self.random.randint(0, 2))
        self.columns = list(dict.fromkeys(self.keys + self.random.sample(list(COLUMNS), 6)))
        self.versions: dict[int, list[Row]] = {}

    def rows(self) -> pa.Table:
        count = self.random.randint(1, 5)
        self.next_id += count
        columns = {"id": pa.array(range(self.next_id - count, self.next_id), pa.int64())}
        for name in self.columns:
            kind, make = COLUMNS[name]
            nulls = self.random.choice([0, 0, 0.3, 1])
            columns[name] = pa.array([None if self.random.random() < nulls else make(self.random) for _ in range(count)], kind)
        return pa.table(columns)

    def append(self, mode: str = "append", **options: Any) -> None:
        write_deltalake(self.root, self.rows(), mode=mode, partition_by=self.keys or None, **ENGINE, **options)

    def step(self) -> str:
        """Makes a change, and returns its kind."""
        kind = self.random.choice(["append"] * 3 + ["delete", "update", "widen", "overwrite", "compact", "restore", "checkpoint"])
        table, some = DeltaTable(self.root), f"id % 3 = {self.random.randrange(3)}"
        unused = [name for name in COLUMNS if name not in self.columns and name != "wall"]  # which needs another protocol
        if kind == "delete":
            table.delete(some)
        elif kind == "update":
            table.update({"id": "id + 1000"}, predicate=some)
        elif kind == "widen":
            self.columns.append(self.random.choice(unused))
            self.append(schema_mode="merge")
        elif kind == "compact":
            table.optimize.compact()
        elif kind == "restore" and table.version() > 0:
            table.restore(self.random.randrange(table.version()))
            self.columns = [field.name for field in DeltaTable(self.root).schema().fields if field.name != "id"]
        elif kind == "checkpoint":
            table.create_checkpoint()
            self.hide_checkpoints()
        else:
            self.append("overwrite" if kind == "overwrite" else "append")
        return kind

    def hide_checkpoints(self) -> None:
        """Only dsscan gets to read them. From one of its own, delta-rs 0.18 loses the files that were restored."""
        (self.root / "_aside").mkdir(exist_ok=True)
        for file in list((self.root / "_delta_log").glob("*checkpoint*")):
            file.replace(self.root / "_aside" / file.name)

    def show_checkpoints(self) -> None:
        for file in list(self.root.glob("_aside/*")):
            file.replace(self.root / "_delta_log" / file.name)

    def record(self) -> None:
        table = DeltaTable(self.root)
        files, rows = table.to_pyarrow_dataset(), []
        for file in files.get_fragments():
            keys = file.to_table(files.schema, columns=["id", *self.keys]).to_pylist()
            stored = pq.read_table(file.open()).to_pylist()
            rows += [dict.fromkeys(files.schema.names) | row | own for row, own in zip(stored, keys, strict=True)]
        self.versions[table.version()] = rows

    def condition(self, rows: list[Row]) -> tuple[str, Callable[[Row], bool]]:
        row = self.random.choice(rows)
        name = self.random.choice([name for name in row if name != "items"])

        def of(row: Row) -> Any:
            return row[name]["n"] if name == "inner" and row[name] else row[name]

        path, value = '"inner".n' if name == "inner" else name, of(row)
        if value is None:
            return f"{path} IS NULL", lambda row: of(row) is None
        if isinstance(value, float):
            if math.isnan(value):
                return f"isnan({path})", lambda row: of(row) != of(row)
            return f"{path} = '{value}'::DOUBLE", lambda row: of(row) == value
        sign = self.random.choice(list(OPERATORS))
        literal = str(value) if isinstance(value, int | Decimal) else "'" + str(value).replace("'", "''") + "'"
        return f"{path} {sign} {literal}", lambda row: of(row) is not None and OPERATORS[sign](of(row), value)


def bag(rows: list[Row]) -> Counter[str]:
    def plain(value: Any) -> Any:
        return value.isoformat() if isinstance(value, datetime.datetime) else value

    return Counter(repr(sorted((name, plain(value)) for name, value in row.items())) for row in rows)


def differs(dsscan: Path, history: History, flags: list[str], want: list[Row]) -> bool:
    done = subprocess.run([dsscan, "query", history.root, "--format", "arrow", *flags], capture_output=True, check=False)
    if done.returncode:
        print(f"{history.root.name} {flags}: {done.stderr.decode().strip()}")
        return True
    got = bag(pa.ipc.open_stream(done.stdout).read_all().to_pylist())
    if got != bag(want):
        print(f"{history.root.name} {flags}: lacks {list(bag(want) - got)[:1]}, and adds {list(got - bag(want))[:1]}")
    return got != bag(want)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dsscan", type=Path, help="the program")
    parser.add_argument("--seeds", type=int, default=30, help="how many histories")
    parser.add_argument("--steps", type=int, default=10, help="in each")
    options = parser.parse_args()
    steps: Counter[str] = Counter()
    results = []
    with tempfile.TemporaryDirectory() as work:
        for seed in range(options.seeds):
            history = History(Path(work, f"seed-{seed}"), seed)
            history.append()
            history.record()
            for _ in range(options.steps):
                steps[history.step()] += 1
                history.record()
            history.show_checkpoints()
            for version, rows in history.versions.items():
                at = ["--table-version", str(version)]
                results.append(differs(options.dsscan, history, at, rows))
                for text, keeps in [history.condition(rows) for _ in range(2) if rows]:
                    want = [row for row in rows if keeps(row)]
                    for pushdown in ([], ["--no-pushdown"]):
                        results.append(differs(options.dsscan, history, [*at, "--filter", text, *pushdown], want))
    print(f"{sum(results)} of {len(results)} reads differ, after {dict(steps)}")
    return int(any(results) or not results)


if __name__ == "__main__":
    sys.exit(main())
