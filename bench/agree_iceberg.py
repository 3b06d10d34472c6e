"""Has pyiceberg write random histories, and compares dsscan with it at every snapshot, with and without pushdown.

Needs pyiceberg, pyarrow and sqlalchemy. Usage: agree_iceberg.py BINARY [--tables N] [--steps N] [--seed N]
"""

import argparse
import operator
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import pyarrow as pa
from pyiceberg import expressions, transforms, types
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.io.pyarrow import schema_to_pyarrow
from pyiceberg.schema import Schema
from pyiceberg.table import Table

Row = dict[str, Any]

FLAT = [types.IntegerType(), types.LongType(), types.FloatType(), types.DecimalType(9, 2), types.DateType(),
        types.TimestampType(), types.TimestamptzType(), types.StringType(), types.BooleanType()]
WIDER = {types.IntegerType(): types.LongType(), types.FloatType(): types.DoubleType(),
         types.DecimalType(9, 2): types.DecimalType(20, 2)}
TRANSFORMS = [transforms.IdentityTransform(), transforms.BucketTransform(3), transforms.TruncateTransform(2),
              transforms.YearTransform(), transforms.MonthTransform(), transforms.DayTransform(),
              transforms.HourTransform()]
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq, "<>": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def by_rows(transform: Any, source: Any) -> Callable[[pa.Array], pa.Array]:
    """pyiceberg's own transform of one value, in place of that of an array, which needs its extension in Rust."""
    one = transform.transform(source)
    result = schema_to_pyarrow(source) if isinstance(transform, transforms.TruncateTransform) else pa.int32()
    return lambda values: pa.array([None if v is None else one(v) for v in values.to_pylist()], result)


def value_of(rng: random.Random, kind: Any) -> Any:
    n = rng.randint(-6, 6)
    moment = datetime(1970, 1, 1, tzinfo=UTC) + n * timedelta(hours=rng.choice([1, 24, 4380])) - timedelta(
        microseconds=rng.randint(0, 1))
    match kind:
        case _ if rng.random() < 0.1:
            return None
        case types.StructType():
            return {field.name: value_of(rng, field.field_type) for field in kind.fields}
        case types.ListType():
            return [value_of(rng, kind.element_type) for _ in range(rng.randint(0, 2))]
        case types.FloatType() | types.DoubleType():
            return n / 4
        case types.DecimalType():
            return Decimal(n * 43).scaleb(-2)
        case types.DateType():
            return moment.date()
        case types.TimestampType():
            return moment.replace(tzinfo=None)
        case types.TimestamptzType():
            return moment
        case types.StringType():
            return rng.choice(["", "a", "ab", "abc", "a b/c", "éèz", "é", "\U0001f600x" * 12, "z" * 20])
        case types.BooleanType():
            return n > 0
    return n


class History:
    def __init__(self, rng: random.Random, catalog: SqlCatalog, name: str) -> None:
        self.rng, self.names, self.ids = rng, 0, 0
        point = types.StructType(types.NestedField(3, "x", types.IntegerType()),
                                 types.NestedField(4, "y", types.StringType()))
        item = types.StructType(types.NestedField(7, "z", types.IntegerType()))
        fields = [types.NestedField(1, "id", types.LongType()), types.NestedField(2, "s", point),
                  types.NestedField(5, "l", types.ListType(6, item, element_required=False))]
        fields += [types.NestedField(8 + i, self.new_name(), rng.choice(FLAT)) for i in range(3)]
        properties = {"format-version": rng.choice("12"), "commit.manifest.min-count-to-merge": "2",
                      "commit.manifest-merge.enabled": rng.choice(["true", "false"]),
                      "write.avro.compression-codec": rng.choice(["gzip", "null", "bzip2", "zstandard"])}
        self.table: Table = catalog.create_table(name, Schema(*fields), properties=properties)

    def new_name(self) -> str:
        self.names += 1
        return f"c{self.names}"

    def flat_columns(self) -> list[Any]:
        return [field for field in self.table.schema().fields if field.field_type.is_primitive]

    def rows(self) -> pa.Table:
        schema, count = self.table.schema(), self.rng.randint(1, 8)
        rows = [{f.name: value_of(self.rng, f.field_type) for f in schema.fields} | {"id": self.ids + i}
                for i in range(count)]
        self.ids += count
        return pa.Table.from_pylist(rows, schema_to_pyarrow(schema, include_field_ids=False))

    def some_ids(self) -> Any:
        return expressions.In("id", {self.rng.randint(0, self.ids) for _ in range(4)})

    def append(self) -> None:
        self.table.append(self.rows())

    def delete(self) -> None:
        self.table.delete(self.some_ids())

    def overwrite(self) -> None:
        self.table.overwrite(self.rows(), self.some_ids())

    def repartition(self) -> None:
        column, fields = self.rng.choice(self.flat_columns()), self.table.spec().fields
        fitting = [t for t in TRANSFORMS if t.can_transform(column.field_type)]
        with self.table.update_spec() as spec:
            if fields and (len(fields) > 1 or self.rng.random() < 0.3):
                spec.remove_field(self.rng.choice(fields).name)
            if all(field.source_id != column.field_id for field in fields):
                spec.add_field(column.name, self.rng.choice(fitting), "p" + self.new_name())

    def evolve(self) -> None:
        schema = self.table.schema()
        partitioning = {field.source_id for spec in self.table.specs().values() for field in spec.fields}
        paths: list[tuple[str, ...]] = [
            (f.name,) for f in self.flat_columns() if f.name != "id" and f.field_id not in partitioning]
        paths += [("s", f.name) for f in schema.find_type("s").fields]
        paths += [("l", "element", f.name) for f in schema.find_type("l").element_type.fields]
        path = self.rng.choice(paths)
        kind = schema.find_type(".".join(path))
        with self.table.update_schema() as update:
            match self.rng.randrange(4):
                case 0:
                    update.add_column((*path[:-1], self.new_name()), self.rng.choice(FLAT))
                case 1:  # another column under the same name
                    update.delete_column(path).add_column(path, self.rng.choice(FLAT))
                case 2 if kind in WIDER:
                    update.update_column(path, WIDER[kind])
                case _:
                    update.rename_column(path, self.new_name())

    def step(self) -> None:
        steps = [self.append] * 3 + [self.repartition, self.evolve] * 2 + [self.delete, self.overwrite]
        self.rng.choice(steps)()


def literal(value: Any) -> str:
    return f"'{value}'" if isinstance(value, str | date) else str(value)


def random_filter(rng: random.Random, rows: list[Row]) -> tuple[str, Callable[[Row], bool]]:
    """A filter as text, and as a function: pyiceberg's own pruning is not what dsscan's is held to."""
    row = rng.choice(rows)
    name = rng.choice([name for name in row if name not in ("s", "l")])
    value, sign = row[name], rng.choice(["=", "=", *COMPARISONS])
    if value is None:
        return f"{name} IS NULL", lambda row: row[name] is None
    return f"{name} {sign} {literal(value)}", lambda row: row[name] is not None and COMPARISONS[sign](row[name], value)


def spelled(rows: list[Row]) -> list[str]:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return [(name, plain(item)) for name, item in value.items()]
        return [plain(item) for item in value] if isinstance(value, list) else None if value is None else str(value)

    return sorted(repr(plain(row)) for row in rows)


def compare(binary: str, rng: random.Random, table: Table, counts: Counter[str]) -> None:
    for snapshot in [None, *(s.snapshot_id for s in table.snapshots())]:
        rows = table.scan(snapshot_id=snapshot).to_arrow().to_pylist()
        counts["snapshots"] += snapshot is not None
        for text, keeps in [("true", lambda _: True)] + [random_filter(rng, rows) for _ in range(3) if rows]:
            for flags in ([], ["--no-pushdown"]):
                command = [binary, "query", table.location().removeprefix("file://"), "--filter", text, *flags,
                           *(["--table-version", str(snapshot)] if snapshot else []), "--format", "arrow"]
                done = subprocess.run(command, capture_output=True, check=False)
                want = spelled([row for row in rows if keeps(row)])
                if done.returncode == 0 and spelled(pa.ipc.open_stream(done.stdout).read_all().to_pylist()) == want:
                    counts["same"] += 1
                else:
                    counts["differ"] += 1
                    print(shlex.join(command), done.stderr.decode(errors="replace"), sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("--tables", type=int, default=10)
    parser.add_argument("--steps", type=int, default=12)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "Delete operation did not match")
    for transform in TRANSFORMS[1:]:
        type(transform).pyarrow_transform = by_rows
    folder = tempfile.mkdtemp()
    catalog = SqlCatalog("local", uri=f"sqlite:///{folder}/catalog.db", warehouse=f"file://{folder}")
    catalog.create_namespace("db")
    counts: Counter[str] = Counter()
    for seed in range(options.seed, options.seed + options.tables):
        history = History(random.Random(seed), catalog, f"db.t{seed}")
        for _ in range(options.steps):
            history.step()
        compare(options.binary, history.rng, history.table, counts)
    print(", ".join(f"{name}: {counts[name]}" for name in ("snapshots", "same", "differ")))
    if not counts["differ"]:  # otherwise the tables stay, for the commands above
        shutil.rmtree(folder)
    return int(counts["differ"] > 0 or not counts["same"])


if __name__ == "__main__":
    sys.exit(main())
