#!/usr/bin/env python3
"""Times queries of Delta and Iceberg tables beside Polars, delta-rs and pyiceberg, and checks every answer.

Run it as `bench/run tables`, on Linux, which runs it once for each format: their libraries need different Pythons.
A time includes opening the table. dsscan's is that of a whole process, and a peer's leaves out the start of Python.
It exits with 1 if an answer is wrong, or if a target is missed at the full scale.

Each table's log is written here, over hard links to plain files. In the table of many files, all but the one that the
lookup wants are links to a few, so only the log can tell them apart.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

LARGE_FILES, LARGE_ROWS = 24, 1_000_000
SMALL_FILES, SMALL_ROWS, COMMITS = 100_000, 100, 20
SCAN_SPEEDUP, MOST_OVERHEAD, LOOKUP_SPEEDUP, MOST_MIB = 1.5, 1.1, 2, 200
PEER_SECONDS = 8  # after which a slow peer gets no more runs
COLUMNS = {"id": "long", "customer": "long", "kind": "string", "cents": "long", "weight": "double"}
SCHEMA = pa.schema([pa.field(name, {"long": "int64"}.get(kind, kind), metadata={"PARQUET:field_id": str(number)})
                    for number, (name, kind) in enumerate(COLUMNS.items(), 1)])
KINDS = pa.array([f"kind-{i}" for i in range(50)])
WANTED = ["id", "customer", "cents"]


@dataclass
class File:
    path: Path
    rows: int
    low: dict[str, Any]
    high: dict[str, Any]


def rows_from(first: int, count: int) -> pa.Table:
    ids = np.arange(first, first + count)
    noise = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    bits = ((noise ^ (noise >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9) >> np.uint64(1)).astype(np.int64)
    kinds = KINDS.take((bits >> 8) % len(KINDS))
    return pa.table([ids, (bits >> 20) % 2_000_000, kinds, (bits >> 41) % 100_000, (bits >> 30) % 10**6 / 1000], schema=SCHEMA)


def write_file(path: Path, first: int, count: int) -> File:
    rows = rows_from(first, count)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(rows, path)
    bounds = {name: pc.min_max(rows[name]).as_py() for name in COLUMNS}
    return File(path, count, {name: both["min"] for name, both in bounds.items()},
                {name: both["max"] for name, both in bounds.items()})


def link(file: File, directory: Path, number: int) -> Path:
    path = directory / f"part-{number:05}-{(number + 1) * 0x9E3779B97F4A7C15F39CC0605CEDC835 % 2**128:032x}.snappy.parquet"
    os.link(file.path, path)
    return path


def in_commits(files: list[File]) -> Iterable[list[tuple[int, File]]]:
    numbered, step = list(enumerate(files)), -(-len(files) // COMMITS)
    return (numbered[start : start + step] for start in range(0, len(files), step))


def write_delta(root: Path, files: list[File]) -> None:
    """The last version is empty and has a checkpoint, so the one before it has the same files in commits alone."""
    from deltalake import DeltaTable

    (root / "_delta_log").mkdir(parents=True)
    fields = [{"name": name, "type": kind, "nullable": True, "metadata": {}} for name, kind in COLUMNS.items()]
    commits: list[list[dict[str, Any]]] = [[
        {"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}},
        {"metaData": {"id": "00000000-0000-4000-8000-000000000000", "format": {"provider": "parquet", "options": {}},
                      "schemaString": json.dumps({"type": "struct", "fields": fields}),
                      "partitionColumns": [], "configuration": {}, "createdTime": 0}},
    ]]
    for commit in in_commits(files):
        commits.append([{"add": {
            "path": link(file, root, number).name, "partitionValues": {}, "size": file.path.stat().st_size,
            "modificationTime": number, "dataChange": True,
            "stats": json.dumps({"numRecords": file.rows, "minValues": file.low, "maxValues": file.high,
                                 "nullCount": dict.fromkeys(COLUMNS, 0)}, separators=(",", ":")),
        }} for number, file in commit])
    for version, actions in enumerate([*commits, [{"commitInfo": {"operation": "nothing"}}]]):
        lines = (json.dumps(action, separators=(",", ":")) + "\n" for action in actions)
        (root / "_delta_log" / f"{version:020}.json").write_text("".join(lines))
    DeltaTable(root).create_checkpoint()


def write_iceberg(root: Path, files: list[File]) -> None:
    from pyiceberg.catalog.sql import SqlCatalog
    from pyiceberg.conversions import to_bytes
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    (root / "data").mkdir(parents=True)
    catalog = SqlCatalog("bench", uri="sqlite:///:memory:", warehouse=root.parent.as_uri())
    catalog.create_namespace("bench")
    table = catalog.create_table("bench.orders", pa.schema([field.remove_metadata() for field in SCHEMA]), root.as_uri())
    fields = table.schema().fields
    for commit in in_commits(files):
        with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
            for number, file in commit:
                append.append_data_file(DataFile.from_args(
                    content=DataFileContent.DATA, file_path=link(file, root / "data", number).as_uri(),
                    file_format=FileFormat.PARQUET, partition=Record(), record_count=file.rows,
                    file_size_in_bytes=file.path.stat().st_size, spec_id=0,
                    value_counts={field.field_id: file.rows for field in fields},
                    null_value_counts={field.field_id: 0 for field in fields},
                    lower_bounds={field.field_id: to_bytes(field.field_type, file.low[field.name]) for field in fields},
                    upper_bounds={field.field_id: to_bytes(field.field_type, file.high[field.name]) for field in fields},
                ))


def build(kind: str, data: Path, large_rows: int, small_files: int) -> None:
    shutil.rmtree(data, ignore_errors=True)
    large = [write_file(data / "plain" / f"{i:02}.parquet", i * large_rows, large_rows) for i in range(LARGE_FILES)]
    spares = [write_file(data / "spares" / f"{i}.parquet", i * SMALL_ROWS, SMALL_ROWS) for i in range(8)]
    small = []
    for i in range(small_files):
        spare, first = spares[i % len(spares)], i * SMALL_ROWS
        small.append(File(spare.path, SMALL_ROWS, spare.low | {"id": first}, spare.high | {"id": first + SMALL_ROWS - 1}))
    small[small_files // 2] = write_file(data / "spares" / "wanted.parquet", small_files // 2 * SMALL_ROWS, SMALL_ROWS)
    for name, files in (("large", large), ("many", small)):
        (write_delta if kind == "delta" else write_iceberg)(data / name, files)
    (data / "complete").touch()


@dataclass
class Workload:
    name: str
    table: Path
    conditions: list[tuple[str, str, Any]]
    want: tuple[int, ...]
    plain: Path | None = None  # the same files without a log, for a scan
    version: int | None = None

    def where(self) -> str:
        return " AND ".join(f"{name} {operator} {value!r}" for name, operator, value in self.conditions)

    def command(self, dsscan: Path, source: Path) -> list[str]:
        version = [] if self.version is None else ["--table-version", str(self.version)]
        return [str(dsscan), "query", str(source), "--filter", self.where(), "--select", ", ".join(WANTED),
                "--format", "arrow", *version]

    def in_polars(self, frame: pl.LazyFrame) -> pl.DataFrame:
        return frame.filter(pl.sql_expr(self.where())).select(WANTED).collect()


Query = Callable[[], pa.Table | pl.DataFrame]


def delta_peers(workload: Workload) -> dict[str, Query]:
    from deltalake import DeltaTable

    class ForPolars(DeltaTable):
        """Gives its schema as the later releases do, which Polars expects."""

        def schema(self) -> Any:
            return super().schema().to_pyarrow()

    path, version = workload.table, workload.version

    def scan() -> pa.Table:
        return DeltaTable(path, version).to_pyarrow_table(columns=WANTED, filters=workload.conditions)

    def look_up() -> pa.Table:
        """Picks the files by hand, since scan first makes Python objects for each, which takes far longer."""
        [(name, _, value)] = workload.conditions
        files = DeltaTable(path, version).get_add_actions(flatten=True)
        kept = files.filter(pc.and_(pc.less_equal(files[f"min.{name}"], value), pc.greater_equal(files[f"max.{name}"], value)))
        return pq.read_table([str(path / file) for file in kept["path"].to_pylist()], columns=WANTED, filters=workload.conditions)

    return {"Polars": lambda: workload.in_polars(pl.scan_delta(ForPolars(path, version))),
            "delta-rs": scan if workload.plain else look_up}


def iceberg_peers(workload: Workload) -> dict[str, Query]:
    from pyiceberg.table import StaticTable

    metadata = str(max((workload.table / "metadata").glob("*.metadata.json")))
    return {"Polars": lambda: workload.in_polars(pl.scan_iceberg(metadata)),
            "pyiceberg": lambda: StaticTable.from_metadata(metadata).scan(workload.where(), tuple(WANTED)).to_arrow()}


def digest(rows: pa.Table | pl.DataFrame) -> tuple[int, ...]:
    """Returns the number of rows, and a sum that changes if one is lost, repeated or altered."""
    mixed = np.zeros(len(rows), np.uint64)
    for name in WANTED:
        mixed = (mixed + rows[name].to_numpy().astype(np.uint64)) * np.uint64(0x100000001B3)
        mixed ^= mixed >> np.uint64(31)
    return len(rows), int(mixed.sum())


def workloads(kind: str, data: Path, large_rows: int, small_files: int) -> Iterable[Workload]:
    rows, wanted = LARGE_FILES * large_rows, small_files // 2 * SMALL_ROWS + 7
    scans: dict[str, list[tuple[str, str, Any]]] = {
        "scan": [("kind", "=", "kind-7"), ("cents", "<", 50_000)],
        "range": [("id", ">=", rows // 2), ("id", "<", rows // 4 * 3), ("weight", "<", 100.0)],
    }
    for name, conditions in scans.items():
        want = digest(pq.read_table(data / "plain", columns=WANTED, filters=conditions))
        yield Workload(name, data / "large", conditions, want, data / "plain")
    lookup, want = [("id", "=", wanted)], digest(rows_from(wanted, 1))
    yield Workload("lookup", data / "many", lookup, want)
    if kind == "delta":
        yield Workload("lookup, no checkpoint", data / "many", lookup, want, version=COMMITS)


def check(workload: Workload, engine: str, rows: pa.Table | pl.DataFrame) -> None:
    if digest(rows) != workload.want:
        sys.exit(f"{workload.name}: the answer of {engine} is wrong: {digest(rows)} for {workload.want}")


def time_peer(workload: Workload, engine: str, query: Query, runs: int) -> float:
    times: list[float] = []
    while len(times) < runs and sum(times) < PEER_SECONDS:
        started = time.perf_counter()
        rows = query()
        times.append(time.perf_counter() - started)
        check(workload, engine, rows)
    return statistics.median_low(times)


def time_dsscan(workload: Workload, dsscan: Path, runs: int) -> list[float]:
    """Runs the table and any plain files in turns, since their times are compared closely."""
    commands = [workload.command(dsscan, source) for source in (workload.table, workload.plain) if source]
    times: list[list[float]] = [[] for _ in commands]
    for command in commands:  # which also warms the files
        check(workload, "dsscan", pa.ipc.open_stream(subprocess.check_output(command)).read_all())
    for _ in range(3 * runs):
        for command, own in zip(commands, times, strict=True):
            started = time.perf_counter()
            subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
            own.append(time.perf_counter() - started)
    return [statistics.median(own) for own in times]


def peak_mib(command: list[str]) -> int:
    """A child inherits its parent's peak, so a small Python starts it."""
    script = ("import resource, subprocess as s, sys; s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
              "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)")
    return int(subprocess.check_output([sys.executable, "-S", "-c", script, *command])) >> 10


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run tables", description=__doc__)
    parser.add_argument("names", nargs="*", help="scan, range or lookup; the default is all")
    parser.add_argument("--format", choices=["delta", "iceberg"], required=True)
    parser.add_argument("--dsscan", type=Path, required=True, help="the program")
    parser.add_argument("--data", type=Path, required=True, help="where to keep the tables: 500 MB a format")
    parser.add_argument("--scale", type=float, default=1, help="this share of the rows, and of the 100,000 files")
    parser.add_argument("--runs", type=int, default=7, help="of which the median counts; 0 only builds the tables")
    options = parser.parse_args()
    kind, data = options.format, options.data.resolve() / f"tables-{options.scale:g}" / options.format
    large_rows = max(100, round(LARGE_ROWS * options.scale))
    small_files = COMMITS * max(1, round(SMALL_FILES * options.scale / COMMITS))
    if not (data / "complete").exists():
        build(kind, data, large_rows, small_files)
    if options.runs < 1:
        return 0
    peers_of, library = (delta_peers, "delta-rs") if kind == "delta" else (iceberg_peers, "pyiceberg")
    print(f"\n{kind.title()}: scans of {LARGE_FILES * large_rows:,} rows, and lookups in {small_files:,} files; "
          f"{os.cpu_count()} cores; load {os.getloadavg()[0]:.1f}; times in ms")
    print(f"| Workload | Polars | {library} | dsscan | Speed-up | Without a log | Peak MiB |\n|---{'|--:' * 6}|")
    missed = False
    for workload in workloads(kind, data, large_rows, small_files):
        if options.names and workload.name.split(",")[0] not in options.names:
            continue
        ours, *plain = time_dsscan(workload, options.dsscan, options.runs)
        peak = peak_mib(workload.command(options.dsscan, workload.table))
        peers = [time_peer(workload, engine, query, options.runs) for engine, query in peers_of(workload).items()]
        speedup = min(peers) / ours
        if plain:
            meets = speedup >= SCAN_SPEEDUP and ours <= MOST_OVERHEAD * plain[0]
        else:
            meets = speedup >= LOOKUP_SPEEDUP and peak < MOST_MIB
        misses = options.scale >= 1 and not meets
        missed |= misses
        cells = [workload.name, *(f"{1000 * seconds:.0f}" for seconds in (*peers, ours)), f"{speedup:.1f}",
                 f"{1000 * plain[0]:.0f}" if plain else "", str(peak)]
        print(f"| {' | '.join(cells)} |{' misses its target' if misses else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
