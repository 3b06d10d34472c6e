"""Compares dsscan with DuckDB on random statements with joins, subqueries, groups, windows and set operations."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import count
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from agree import Case, main

NUMBERS = "abc"  # every table and query has these columns, and the text s
COMPARISONS = ("=", "=", "=", "<>", "<", "<=", ">", ">=")


def write_table(r: random.Random, path: Path) -> None:
    """A column of one name has different types in different tables."""
    rows, nulls = r.choice((0, 1, 4, 6, 9, 14)), r.choice((0, 0.15, 0.4))
    kinds = [
        (pa.int32(), lambda: r.randrange(5)),
        (pa.int64(), lambda: r.randrange(5)),
        (pa.int64(), lambda: r.randrange(-1, 4)),
        (pa.float64(), lambda: r.randrange(8) / 2),
        (pa.decimal128(9, 1), lambda: Decimal(r.randrange(8)) / 2),
    ]
    makers = {name: r.choice(kinds) for name in NUMBERS} | {"s": (pa.string(), lambda: r.choice(("", "x", "xy", "z")))}
    columns = {
        name: pa.array([None if r.random() < nulls else make() for _ in range(rows)], kind) for name, (kind, make) in makers.items()
    }
    pq.write_table(pa.table(columns), path, row_group_size=5)


@dataclass(frozen=True)
class Scope:
    """What a part of a statement may use: the aliases of its own tables and of outer ones, and names to read."""

    depth: int
    tables: tuple[str, ...] = ("t", "u", "v")
    own: tuple[str, ...] = ()
    outer: tuple[str, ...] = ()

    def inner(self) -> "Scope":
        return Scope(self.depth - 1, self.tables, (), self.outer + self.own)


class Writer:
    """Writes only what DuckDB can run, and what has one right answer."""

    def __init__(self, r: random.Random) -> None:
        self.r, self.numbers = r, count(1)

    def one_in(self, n: int) -> bool:
        return self.r.randrange(n) == 0

    def column(self, scope: Scope, names: str = NUMBERS) -> str:
        aliases = scope.outer if scope.outer and self.one_in(4) else scope.own
        return f"{self.r.choice(aliases)}.{self.r.choice(names)}"

    def number(self, scope: Scope) -> str:
        match self.r.randrange(14):
            case 0 | 1 if scope.depth > 0:
                tables, inner = self.tables(scope.inner())
                if self.one_in(4):
                    return f"(SELECT {self.column(inner)} FROM {tables} WHERE {self.condition(inner)} ORDER BY 1 LIMIT 1)"
                return f"(SELECT {self.aggregate(inner)} FROM {tables} WHERE {self.condition(inner)})"
            case 2:
                return self.r.choice(("({} + {})", "coalesce({}, {})")).format(self.number(scope), self.column(scope))
            case 3:
                return f"CAST({self.condition(scope)} AS INTEGER)"
            case 4:
                return f"({self.column(scope)} - {self.r.randrange(3)})"
        return self.column(scope)

    def aggregate(self, scope: Scope) -> str:
        own = self.column(replace(scope, outer=()))
        calls = ("count(*)", "count({})", "sum({})", "min({})", "max({})", "count(DISTINCT {})", "sum({0}) FILTER ({0} > 1)")
        return self.r.choice(calls).format(own)

    def condition(self, scope: Scope) -> str:
        op, negation = self.r.choice(COMPARISONS), self.r.choice(("", "NOT "))
        match self.r.randrange(14):
            case 0 | 1 if scope.depth > 0:
                return f"({negation}EXISTS ({self.query(scope.inner(), 'a')}))"
            case 2 | 3 if scope.depth > 0:
                test, name = self.r.choice((f"{negation}IN", f"{negation}IN", f"{op} ANY", f"{op} ALL")), self.r.choice("aas")
                return f"({self.column(scope, 's' if name == 's' else NUMBERS)} {test} ({self.query(scope.inner(), name)}))"
            case 4 | 5:
                return f"({self.condition(scope)} {self.r.choice(('AND', 'OR'))} {self.condition(scope)})"
            case 6:
                return f"({self.number(scope)} IS {negation}NULL)"
            case 7:
                return f"({self.column(scope)} IS {negation}DISTINCT FROM {self.column(scope)})"
            case 8:
                return f"({self.column(scope, 's')} {op} {self.column(scope, 's')})"
            case 9:
                return f"({self.number(scope)} {op} {self.r.randrange(4)})"
        return f"({self.number(scope)} {op} {self.column(scope)})"

    def table(self, scope: Scope) -> tuple[str, str]:
        alias, table = f"x{next(self.numbers)}", self.r.choice(scope.tables)
        if scope.depth > 0 and self.one_in(5):
            table = f"({self.query(scope.inner(), 'abcs')})"
        elif self.one_in(12):
            how = self.r.choice(("INNER", "LEFT", "RIGHT", "FULL")[: 2 if scope.outer else 4])
            table = f"(SELECT a, l.b, r.c, s FROM {table} l {how} JOIN {self.r.choice(scope.tables)} r USING (a, s))"
        return f"{table} {alias}", alias

    def tables(self, scope: Scope) -> tuple[str, Scope]:
        """Only inner joins see outer queries, or have subqueries in their conditions."""
        joins = self.r.choices(("INNER", "INNER", "LEFT", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"), k=self.r.choice((0, 0, 1, 1, 2)))
        if scope.outer:  # DuckDB cannot flatten the others
            joins = [how if how in ("INNER", "LEFT") else "INNER" for how in joins]
        sees = scope if set(joins) <= {"INNER"} else replace(scope, outer=())
        sql, first = self.table(sees)
        own: tuple[str, ...] = (first,)
        for how in joins:
            table, alias = self.table(sees)
            on = self.condition(replace(sees, own=(*own, alias), depth=scope.depth if how == "INNER" else 0))
            name = self.r.choice((NUMBERS, NUMBERS, "s"))
            key = f"{self.r.choice(own)}.{self.r.choice(name)} = {alias}.{self.r.choice(name)}"
            sql += f" {how} JOIN {table} ON {self.r.choice((key, on, f'{key} AND {on}'))}"
            own += () if how in ("SEMI", "ANTI") else (alias,)
        return sql, replace(scope, own=own)

    def select(self, scope: Scope, names: str) -> str:
        sql, scope = self.tables(scope)
        if not self.one_in(4):
            sql += f" WHERE {self.condition(scope)}"
        items = {name: self.column(scope, "s") if name == "s" else self.number(scope) for name in names}
        if self.one_in(4):
            key, text = self.column(replace(scope, outer=())), self.column(replace(scope, outer=()), "s")
            items = {name: text if name == "s" else self.r.choice((key, self.aggregate(scope))) for name in names}
            sets = ("{}, {}",) if scope.outer else ("{}, {}", "ROLLUP ({}, {})", "CUBE ({}, {})", "GROUPING SETS ({}, {})")
            sql += " GROUP BY " + self.r.choice(sets).format(key, text)
            sql += f" HAVING {self.aggregate(scope)} > 1" if self.one_in(3) else ""
        elif "a" in names and self.one_in(5):
            call = self.r.choice(("rank()", "dense_rank()", self.aggregate(scope)))
            own = replace(scope, outer=())
            items["a"] = f"{call} OVER (PARTITION BY {self.column(own, 'abcs')} ORDER BY {self.column(own)})"
            sql += f" QUALIFY {items['a']} < 3" if self.one_in(3) else ""
        distinct = "DISTINCT " if self.one_in(6) else ""
        return f"SELECT {distinct}{', '.join(f'{item} AS {name}' for name, item in items.items())} FROM {sql}"

    def query(self, scope: Scope, names: str) -> str:
        match self.r.randrange(12):
            case 0 | 1 if scope.depth > 0:
                op = self.r.choice(("UNION", "INTERSECT", "EXCEPT")) + self.r.choice(("", " ALL"))
                return f"({self.query(scope.inner(), names)}) {op} ({self.query(scope.inner(), names)})"
            case 2 if scope.depth > 0:
                name, common = f"w{next(self.numbers)}", self.query(Scope(scope.depth - 1, scope.tables), "abcs")
                return f"WITH {name} AS ({common}) {self.select(replace(scope, tables=(*scope.tables, name, name, name)), names)}"
            case 3:
                keys = ", ".join(f"{i + 1}{self.r.choice(('', ' DESC', ' NULLS FIRST'))}" for i in range(len(names)))
                return f"{self.select(scope, names)} ORDER BY {keys} LIMIT {self.r.randrange(1, 4)} OFFSET {self.r.randrange(2)}"
        return self.select(scope, names)


def duckdb_can_plan(db: duckdb.DuckDBPyConnection, sql: str) -> bool:
    """It cannot flatten some subqueries with outer joins."""
    try:
        db.execute(f"EXPLAIN {sql}")
    except (duckdb.NotImplementedException, duckdb.InternalException):
        return False
    return True


def cases(r: random.Random, folder: Path) -> Iterator[Case]:
    db = duckdb.connect(config={"threads": 1})
    while True:
        tables = folder / str(r.getrandbits(64))
        tables.mkdir()
        for name in "tuv":
            write_table(r, tables / f"{name}.parquet")
        known = ", ".join(f"{name} AS NOT MATERIALIZED (FROM '{tables / name}.parquet')" for name in "tuv")
        for _ in range(20):
            sql = f"FROM ({Writer(r).query(Scope(r.choice((1, 1, 2))), 'abcs')}) ORDER BY ALL"
            flags = r.choice(([], [], ["--no-pushdown"], ["--memory-limit", "1MiB"]))
            if duckdb_can_plan(db, f"WITH {known} {sql}"):
                yield Case(["sql", sql, "--tables", str(tables), *flags], f"WITH {known} {sql}")


if __name__ == "__main__":
    main(__doc__, cases)
