"""Compares dsscan with DuckDB on random JSON documents, paths and calls of scalar functions.

    python bench/agree_json.py PATH_TO_DSSCAN [--cases N] [--seed N]

It leaves out what docs/migrating.md lists as different, such as numbers that DuckDB rounds.
"""

import json
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from agree import Case, main

ROWS = 60
KEYS = ["a", "a", "a", "b", "b", "0", "b c", 'q"\\', "é/~", "a.b"]
TEXTS = ["", "x", "null", "12", "é😀", '"\\/', "\x01\x1f\n\b", "]},", "it's longer than one word"]
WORDS = ["true", "false", "null", "0", "-0", "7", "-12", "18446744073709551615", "-123456789012345678901234567890"]
FRACTIONS = ["2.50", "-0.0", "1e3", "1E-7", "120e-1", "0.000001", "1.5e+300", "1e20", "1e21", "NaN", "-Infinity"]
ZONES = ["Europe/Berlin", "America/New_York", "Asia/Kolkata", "Australia/Lord_Howe", "UTC"]


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def document(r: random.Random, depth: int, words: list[str]) -> str:
    def spaced(text: str) -> str:
        return r.choice(["", "", " ", "\n\t"]) + text + r.choice(["", "", " "])

    def string(choices: list[str]) -> str:
        return spaced(json.dumps(r.choice(choices), ensure_ascii=r.random() < 0.3))

    if depth == 0 or r.random() < 0.15:
        return spaced(r.choice(words)) if r.random() < 0.5 else string(TEXTS)
    members = [document(r, depth - 1, words) for _ in range(r.randrange(5))]
    if r.random() < 0.4:
        return spaced("[" + ",".join(members) + "]")
    return spaced("{" + ",".join(f"{string(KEYS)}:{member}" for member in members) + "}")


def damaged(r: random.Random, text: str) -> str:
    at = r.randrange(len(text))
    damage = r.choice(["", ",", ":", '"', "\\", "]", "}", "0", "-", ".", "\n", "\\ud800", "x"])
    return text[:at] + damage + text[r.choice([at, at + 1, len(text)]):]


def path(r: random.Random, wildcards: bool = True) -> str:
    keys = r.choices(KEYS, k=r.choice([1, 1, 2, 3]))
    style = r.random()
    if style < 0.15:
        return quoted(keys[0])
    if style < 0.3:
        return quoted("".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys))
    text = "$"
    for key in keys:
        steps = [".a", ".b", "." + json.dumps(key, ensure_ascii=False), f"[{r.randint(-2, 2)}]", "[#-1]"]
        text += r.choice(steps + ["[*]", ".*"] * wildcards)
    return quoted(text + r.choice([""] * 8 + ["..a", ".**"] * wildcards))


def of_json(r: random.Random) -> str:
    arrow = r.choice(["->", "->>"])
    return r.choice([
        f"j {arrow} {path(r)}",
        f"j {arrow} {path(r)}",
        f"j {arrow} ({r.randint(-2, 2)})",
        f"j -> {path(r, False)} {arrow} {path(r)}",
        f"j {arrow} key",
        f"j {arrow} [{path(r, False)}, {path(r, False)}]",
        f"{r.choice(['json_extract', 'json_extract_string'])}(j, {path(r)})",
        f"{r.choice(['json_type', 'json_array_length', 'json_exists'])}(j, {path(r)})",
        f"json_keys(j, {path(r, False)})",
        f"{r.choice(['json', 'json_type', 'json_array_length', 'json_keys'])}(j)",
        "json_valid(broken), TRY_CAST(broken AS JSON)",
        f"CASE WHEN json_valid(broken) THEN json_exists(broken, {path(r, False)}) END",
        f"broken ->> {path(r)}",
        f"to_json({{'id': id, 'key': key, 'found': [plain -> {path(r, False)}]}})",
        f"TRY_CAST(plain -> {path(r, False)} AS DATE), coalesce(j -> {path(r, False)}, '[]')",
        f"json_extract_string(v::JSON, {path(r, False)}) IS NULL, json_type(v::JSON, '$.a')",
    ])


def of_scalars(r: random.Random) -> str:
    def interval(*units: str) -> str:
        return f"INTERVAL {r.choice([1, 1, 2, 3, 5, 7, 15, 90])} {r.choice(units)}"

    width = interval("SECOND", "MINUTE", "HOUR", "DAY", "WEEK", "MONTH", "YEAR")
    origin, offset = f"{moment(r):%Y-%m-%d %H:%M:%S}", interval("MINUTE", "HOUR", "DAY", "MONTH")
    # DuckDB drops an offset's hours when it puts a date in months, but not when it puts that date's midnight there.
    dropped = width.endswith(("MONTH", "YEAR")) and offset.endswith(("MINUTE", "HOUR"))
    day = "day::TIMESTAMP" if dropped else "day"
    return r.choice([
        ", ".join(f"time_bucket({width}, {column})" for column in ("t", "day", "instant")),
        ", ".join(f"time_bucket({width}, {column}, {offset})" for column in ("t", day, "instant")),
        f"time_bucket({width}, t, TIMESTAMP '{origin}'), time_bucket({width}, day, DATE '{origin[:10]}')",
        f"time_bucket({width}, instant, TIMESTAMPTZ '{origin}Z'), time_bucket({width}, t, day::TIMESTAMP)",
        f"time_bucket({width}, instant, '{r.choice(ZONES)}')",
        f"try_strptime(written, '{r.choice(['%Y-%m-%d', '%d/%m/%Y', '%Y-%m-%d %H:%M'])}')",
        "md5(j), sha256(key), md5(encode(key))",
    ])


def moment(r: random.Random) -> datetime:
    return datetime(2000, 1, 1) + timedelta(microseconds=r.randint(-10**15, 10**15))  # noqa: DTZ001


def write_table(r: random.Random, file: Path) -> None:
    """DuckDB adds the VARIANT, and chooses how to shred it."""
    times = [moment(r) for _ in range(ROWS)]
    documents = [document(r, r.randint(1, 4), WORDS + FRACTIONS) for _ in range(ROWS)]
    columns: dict[str, list[object]] = {
        "j": [*documents],
        "broken": [damaged(r, text) for text in documents],
        "plain": [json.dumps(json.loads(document(r, 3, WORDS[:3] + WORDS[5:7]))) for _ in range(ROWS)],
        "key": [*r.choices([*KEYS, "$[0]", "/a/0"], k=ROWS)],
        "t": [*times],
        "day": [moment(r).date() for _ in range(ROWS)],
        "written": [f"{t:{r.choice(['%Y-%m-%d', '%d/%m/%Y', '%m/%d/%Y', '%Y-%m-%d %H:%M'])}}" for t in times],
    }
    for values in columns.values():
        values[r.randrange(ROWS)] = None
    table = pa.table({"id": range(ROWS), "instant": pa.array(times, pa.timestamp("us", "UTC")), **columns})
    pq.write_table(table, file.with_suffix(".source"))
    duckdb.execute(f"COPY (SELECT *, plain::JSON::VARIANT AS v FROM read_parquet('{file.with_suffix('.source')}'))"
                   f" TO '{file}'")


def cases(r: random.Random, folder: Path) -> Iterator[Case]:
    file = folder / "rows.parquet"
    while True:
        write_table(r, file)
        for _ in range(25):
            columns = of_json(r) if r.random() < 0.7 else of_scalars(r)
            yield Case(["query", str(file), "--select", columns], f"SELECT {columns} FROM '{file}'")


if __name__ == "__main__":
    main(__doc__, cases)
