#!/usr/bin/env python3
"""Times a delete, an upsert and a compaction beside delta-rs, which does the same to a table of its own.

Run it as `bench/run upkeep`, on Linux. Each run starts from a fresh copy. dsscan's time is that of a whole
process, with its syncs. delta-rs's leaves out the start of Python, and the vacuum that would erase its old files.
It exits with 1 if a result is wrong, or if a target is missed at the full scale.
"""

import argparse
import datetime
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from deltalake import DeltaTable, write_deltalake

ROWS, DAYS, APPENDS, UPSERTED = 24_000_000, 365, 14, 10_000  # 14 files a day make 5,110
LEAST_SPEEDUP, MOST_READ = 1.5, 0.05
DAY_ROWS = ROWS // DAYS
FIRST_DAY = datetime.date(2031, 1, 1)
KINDS = pa.array([f"kind-{i}" for i in range(50)])


def orders(ids: np.ndarray, salt: int = 0) -> pa.Table:
    """Returns the rows that have these ids, which rise with the days. Another salt gives other values."""
    noise = (ids.astype(np.uint64) + np.uint64(salt)) * np.uint64(0x9E3779B97F4A7C15)
    noise = (noise ^ (noise >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (noise >> np.uint64(1)).astype(np.int64)
    days = (FIRST_DAY - datetime.date(1970, 1, 1)).days + ids // DAY_ROWS
    micros = days * 86_400_000_000 + ids % DAY_ROWS * 1_000_000 + bits % 1_000_000
    return pa.table({
        "id": ids,
        "customer": (bits >> 20) % 2_000_000,
        "at": pa.array(micros, pa.timestamp("us", "UTC")),
        "kind": KINDS.take((bits >> 8) % len(KINDS)),
        "cents": (bits >> 41) % 100_000,
        "weight": (bits >> 30) % 1_000_000 / 1000,
        "day": pa.array(days.astype(np.int32), pa.date32()),
    })


def digest(data: ds.Dataset) -> tuple[int, ...]:
    """Returns the number of rows, and a sum that changes if a row is lost, repeated, altered or moved to another day."""
    rows, total = 0, 0
    for batch in data.to_batches():
        mixed = np.zeros(batch.num_rows, np.uint64)
        for name in ("id", "customer", "at", "cents", "weight", "day", "kind"):
            values = pc.index_in(batch[name].cast(pa.string()), KINDS) if name == "kind" else batch[name]
            numbers = values.to_numpy(zero_copy_only=False)
            mixed = (mixed + (numbers if numbers.itemsize == 8 else numbers.astype(np.int64)).view(np.uint64)) * np.uint64(0x100000001B3)
            mixed ^= mixed >> np.uint64(31)
        rows, total = rows + batch.num_rows, (total + int(mixed.sum())) % 2**64
    return rows, total


def changed(base: tuple[int, ...], removed: pa.Table, added: pa.Table) -> tuple[int, ...]:
    gone, new = digest(ds.dataset(removed)), digest(ds.dataset(added))
    return base[0] - gone[0] + new[0], (base[1] - gone[1] + new[1]) % 2**64


def bytes_read() -> int:
    """Counts what this process, and the children that it has waited for, have read."""
    return int(Path("/proc/self/io").read_text().split()[1])


def size_of(directory: Path) -> int:
    return sum(file.stat().st_size for file in directory.rglob("*.parquet"))


@dataclass
class Workload:
    name: str
    start: str  # the dataset that it changes
    ours: Callable[[Path], object]
    theirs: Callable[[DeltaTable], object]
    want: tuple[int, ...]
    reads_little: bool
    files: int | None = None  # how many must be left


@dataclass
class Timing:
    seconds: float
    share_read: float


class Suite:
    def __init__(self, dsscan: Path, work: Path, days: int) -> None:
        self.program, self.work, self.days = dsscan, work, days

    def dsscan(self, *arguments: object) -> None:
        subprocess.run([self.program, *map(str, arguments), "--quiet"], check=True)

    def append(self, name: str, rows: pa.Table) -> None:
        source = self.work / "source.parquet"
        pq.write_table(rows, source)
        self.dsscan("write", source, self.work / "ours" / name, "--partition-by", "day", "--mode", "append")
        write_deltalake(self.work / "theirs" / name, rows, partition_by=["day"], mode="append")

    def workloads(self) -> list[Workload]:
        """Makes the datasets: one with a file a day, and one with many."""
        ids = np.arange(self.days * DAY_ROWS)
        base: tuple[int, ...] = (0, 0)
        nothing = orders(ids[:0])
        for month in np.array_split(np.arange(self.days), 12):
            rows = orders(ids[month[0] * DAY_ROWS : (month[-1] + 1) * DAY_ROWS])
            self.append("days", rows)
            base = changed(base, nothing, rows)
        for part in np.array_split(ids.reshape(self.days, DAY_ROWS), APPENDS, axis=1):
            self.append("small", orders(part.ravel()))

        erased = ids[len(ids) // 2 :][:1]
        far_apart = ids.reshape(self.days, DAY_ROWS)[[1, self.days // 2, self.days - 2]].ravel()
        corrected = np.random.default_rng(1).choice(far_apart, UPSERTED, replace=False)
        corrections = self.work / "corrections.parquet"
        pq.write_table(orders(corrected, salt=1), corrections)

        def merge(table: DeltaTable) -> object:
            merger = table.merge(pq.read_table(corrections), "t.id = s.id", source_alias="s", target_alias="t")
            return merger.when_matched_update_all().when_not_matched_insert_all().execute()

        return [
            Workload("delete one id", "days", lambda path: self.dsscan("delete", path, "--filter", f"id = {erased[0]}"),
                     lambda table: table.delete(f"id = {erased[0]}"), changed(base, orders(erased), nothing), True),
            Workload(f"upsert {UPSERTED:,} rows", "days",
                     lambda path: self.dsscan("write", corrections, path, "--mode", "upsert", "--key", "id"),
                     merge, changed(base, orders(corrected), orders(corrected, salt=1)), True),
            Workload(f"compact {self.days * APPENDS:,} files", "small", lambda path: self.dsscan("compact", path),
                     lambda table: table.optimize.compact(), base, False, self.days),
        ]

    def time(self, workload: Workload, side: str, runs: int) -> Timing:
        start, copy = self.work / side / workload.start, self.work / "copy"
        times, read = [], 0
        for _ in range(runs):
            shutil.rmtree(copy, ignore_errors=True)
            shutil.copytree(start, copy, copy_function=os.link)
            os.sync()
            before, started = bytes_read(), time.perf_counter()
            if side == "ours":
                workload.ours(copy)
            else:
                workload.theirs(DeltaTable(copy))
            times.append(time.perf_counter() - started)
            read = bytes_read() - before
        if side == "ours":
            result = ds.dataset(copy, partitioning=ds.partitioning(pa.schema([("day", pa.date32())]), flavor="hive"))
        else:
            result = DeltaTable(copy).to_pyarrow_dataset()
        if digest(result) != workload.want or workload.files not in (None, len(result.files)):
            sys.exit(f"{workload.name}: the result is wrong ({side}): {len(result.files)} files, {digest(result)} for {workload.want}")
        return Timing(statistics.median(times), read / size_of(start))


def main() -> int:
    parser = argparse.ArgumentParser(prog="bench/run upkeep", description=__doc__)
    parser.add_argument("names", nargs="*", help="delete, upsert or compact; the default is all")
    parser.add_argument("--dsscan", type=Path, required=True, help="the program")
    parser.add_argument("--data", type=Path, required=True, help="where to keep the datasets while it runs: 3 GB")
    parser.add_argument("--scale", type=float, default=1, help="this share of the 365 days, and at least 12 of them")
    parser.add_argument("--runs", type=int, default=5, help="of which the median counts")
    options = parser.parse_args()
    options.data.mkdir(parents=True, exist_ok=True)
    missed = False
    with tempfile.TemporaryDirectory(dir=options.data) as work:
        suite = Suite(options.dsscan, Path(work), max(12, round(DAYS * options.scale)))
        print(f"{suite.days * DAY_ROWS:,} rows in {suite.days} partitions; {os.cpu_count()} cores; load {os.getloadavg()[0]:.1f}")
        print("| Workload | dsscan | delta-rs | Times as fast | Read by dsscan | Read by delta-rs |\n|---|---|---|---|---|---|")
        for workload in suite.workloads():
            if options.names and workload.name.split()[0] not in options.names:
                continue
            ours, theirs = suite.time(workload, "ours", options.runs), suite.time(workload, "theirs", options.runs)
            speedup = theirs.seconds / ours.seconds
            misses = suite.days >= DAYS and (speedup < LEAST_SPEEDUP or workload.reads_little and ours.share_read >= MOST_READ)
            missed |= misses
            print(f"| {workload.name} | {ours.seconds:.3f} s | {theirs.seconds:.3f} s | {speedup:.1f} | {ours.share_read:.1%} "
                  f"| {theirs.share_read:.1%} |{' misses its target' if misses else ''}", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
