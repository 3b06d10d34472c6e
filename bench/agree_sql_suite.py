"""Runs the queries of DuckDB's own .test files, on tables that DuckDB makes, and compares the answers.

Give it folders of a checkout of DuckDB, such as test/sql/subquery. It prints each answer that
differs, the commonest refusals, and the share that is answered. A query whose answer is left open,
as by a LIMIT with no ORDER BY, can differ and be right.
"""

import argparse
import re
import subprocess
import tempfile
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from agree import rows_of, same

MOST_ROWS = 20_000
MOST_SECONDS = 5
# Parquet would lose what these types and settings mean.
UNFAITHFUL = re.compile(r"\b(enum|union\s*\(\w+ \w+,|collate|default_collation|default_null_order|default_order|create macro)", re.IGNORECASE)
SORTED = re.compile(r"order\s+by(?:[^()]|\([^()]*\))*$", re.IGNORECASE)
QUERY = re.compile(r"[\s(]*(select|with|from|values)\b", re.IGNORECASE)


@dataclass
class Query:
    place: str
    sql: str
    tables: Path
    answer: pa.Table
    printed: list[str]  # the values that the file expects, which the installed DuckDB may be too old to give


def statements(path: Path) -> Iterator[tuple[int, str, list[str]]]:
    """The statements that should succeed, with their lines and their expected values. A loop runs once."""
    variables: dict[str, str] = {}
    lines = enumerate([*path.read_text(errors="replace").splitlines(), ""], 1)
    for number, line in lines:
        match line.split():
            case ["require", need, *_] if need in ("tpch", "tpcds", "httpfs"):
                return
            case ["mode", "skip", *_] | ["load" | "require-env", *_]:
                return
            case ["loop" | "foreach", name, first, *_]:
                variables[name] = "integer" if first.startswith("<") else first
            case ["statement", "ok", *_] | ["query", *_]:
                sql = ""
                while (line := next(lines)[1]) and line != "----":
                    sql += line + "\n"
                for name, value in variables.items():
                    sql = re.sub(rf"\$?\{{{re.escape(name)}\}}", value.replace("\\", "\\\\"), sql)
                printed: list[str] = []
                while line and (line := next(lines)[1]):
                    printed += line.split("\t")
                yield number, sql.strip(), printed


def fetch(db: duckdb.DuckDBPyConnection, sql: str) -> pa.Table | None:
    """The result, unless the statement fails, takes long, or gives many rows."""
    timer = threading.Timer(MOST_SECONDS, db.interrupt)
    timer.start()
    try:
        reader = db.execute(sql).to_arrow_reader(MOST_ROWS + 1)
        batch = next(iter(reader), None)
        table = pa.Table.from_batches([batch] if batch else [], reader.schema)
        return table if len(table) <= MOST_ROWS else None
    except (duckdb.Error, pa.ArrowException, OSError):
        return None
    finally:
        timer.cancel()


def export(db: duckdb.DuckDBPyConnection, name: str, path: Path) -> bool:
    table = fetch(db, f'FROM "{name}"')
    try:
        if table is not None:
            pq.write_table(table, path)
    except pa.ArrowException:
        return False
    return table is not None


def queries(path: Path, folder: Path) -> Iterator[Query]:
    """Those that DuckDB answers, and whose tables Parquet can hold."""
    db = duckdb.connect(config={"threads": 1, "enable_external_access": False, "memory_limit": "1GB"})
    names: set[str] = set()
    exported: dict[str, bool] = {}
    tables = None
    for line, sql, printed in statements(path):
        if not QUERY.match(sql) or re.search(r"\b(insert|update|delete)\b", sql, re.IGNORECASE):
            if UNFAITHFUL.search(sql):
                return
            if not re.match(r"pragma|explain", sql, re.IGNORECASE):
                fetch(db, sql)
                names |= set(re.findall(r'(?:table|view)\s+(?:if not exists\s+)?"?(\w+)', sql.lower()))
                tables = None
            continue
        if tables is None:
            tables, exported = Path(tempfile.mkdtemp(dir=folder)), {}
        used = names & set(re.findall(r"\w+", sql.lower()))
        for name in used - exported.keys():
            exported[name] = export(db, name, tables / f"{name}.parquet")
        answer = fetch(db, sql) if all(exported[name] for name in used) else None
        if answer is not None:
            yield Query(f"{path}:{line}", sql, tables, answer, printed)


def spelled(row: Iterable[object]) -> list[str]:
    words = {"none": "null", "true": "1", "false": "0"}
    return [words.get(text, text) for text in (str(value).lower() for value in row)]


def judge(binary: str, query: Query) -> tuple[str, str]:
    """Returns "same", "refused" or "differ", and why."""
    command = [binary, "sql", "--tables", str(query.tables), "--format", "arrow", "--", query.sql]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        message = done.stderr.decode(errors="replace")
        return ("differ", message) if "goroutine " in message else ("refused", message.partition("\n")[0])
    table = pa.ipc.open_stream(done.stdout).read_all()
    try:
        in_order = rows_of(table, True)
        if same(in_order, rows_of(query.answer, True)):
            return "same", ""
        ours, theirs = rows_of(table, False), rows_of(query.answer, False)
    except (ValueError, OverflowError):  # a time that Python cannot hold
        texts = [[str(column.combine_chunks()) for column in t.columns] for t in (table, query.answer)]
        return ("same", "") if texts[0] == texts[1] else ("differ", str(texts)[:600])
    width = table.num_columns or 1
    printed = [spelled(query.printed[i : i + width]) for i in range(0, len(query.printed), width)]
    if printed and [spelled(row) for row in in_order] == printed:
        return "same", ""
    if same(ours, theirs) or printed and sorted(map(spelled, ours)) == sorted(printed):
        return ("differ", "only in order, perhaps of ties") if SORTED.search(query.sql) else ("same", "")
    return "differ", f"dsscan: {str(ours)[:300]}\nDuckDB: {str(theirs)[:300]}"


def report(binary: str, all_queries: Iterable[Query]) -> None:
    counts: Counter[str] = Counter()
    refusals: Counter[str] = Counter()
    for query in all_queries:
        verdict, why = judge(binary, query)
        counts[verdict] += 1
        if verdict == "refused":
            refusals[re.sub(r"\d+", "N", why)] += 1
        elif verdict == "differ":
            print(f"{query.place}\n{query.sql}\n{why}\n")
    for why, count in refusals.most_common(40):
        print(f"{count:5} {why}")
    print(", ".join(f"{verdict}: {count} ({count / counts.total():.1%})" for verdict, count in counts.items()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary")
    parser.add_argument("folders", nargs="+", type=Path)
    options = parser.parse_args()
    paths = [path for folder in options.folders for path in sorted(folder.rglob("*.test")) if "fuzz" not in str(path)]
    with tempfile.TemporaryDirectory() as folder:
        report(options.binary, (query for path in paths for query in queries(path, Path(folder))))


if __name__ == "__main__":
    main()
