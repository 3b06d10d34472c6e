"""The check "spark" of readback.py: after an append or a rewrite, Spark reads what it read before.

    python bench/readback_spark.py PATH_TO_DSSCAN FOLDER

It needs only pyspark and Java, and prints a line of JSON for each comparison.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

ZONE = "America/Los_Angeles"
LEGACY = {"spark.sql.parquet.datetimeRebaseModeInWrite": "LEGACY", "spark.sql.parquet.int96RebaseModeInWrite": "LEGACY"}
# The rows of one id make one file, so that each file shreds its VARIANT another way.
TYPES = """
    array('München', '東京 a/b')[int(id) % 2] AS city, timestamp'2031-03-01 10:00:00' + make_dt_interval(int(id DIV 2)) AS at,
    timestamp'2031-07-01 10:00:00.123456' + make_dt_interval(int(id)) AS t, timestamp'9999-12-31 10:00:00' AS far,
    timestamp_ntz'2031-03-01 10:00:00' AS wall, named_struct('t', timestamp'1969-12-31 23:59:59.999999') AS s,
    map(timestamp'2031-03-01 10:00:00', array(timestamp'0001-01-01 00:00:00', NULL)) AS m,
    parse_json(array('{"a": 1, "b": {"c": [1.5, "x"]}}', '{"a": "x", "d": null}', '[1, {"e": true}]', NULL)[int(id)]) AS v,
    array(parse_json(string(id))) AS vs, INTERVAL 3 DAYS AS days, INTERVAL 14 MONTHS AS months,
    'a' COLLATE UTF8_LCASE AS folded"""
EARLY = """
    date_add(date'0001-01-01', int(id * 367)) AS d, named_struct('d', date'1582-10-04') AS s,
    timestamp'0001-01-01 00:00:00' + make_dt_interval(int(id * 367), int(id)) AS t,
    array(timestamp'1883-11-18 11:00:00', timestamp'1582-10-04 23:59:59.999') AS ts, timestamp_ntz'1000-03-01 10:00:00' AS wall"""


@dataclass
class Dataset:
    name: str
    columns: str
    rows: int
    keys: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)


DATASETS = [
    Dataset("types", TYPES, 4, ["city", "at"]),
    Dataset("a VARIANT as in Spark 4.0", "parse_json(string(id)) AS v", 2, settings={
        "spark.sql.variant.writeShredding.enabled": "false", "spark.sql.parquet.variant.annotateLogicalType.enabled": "false"}),
    Dataset("legacy INT96", EARLY, 2000, settings=LEGACY),
    Dataset("legacy milliseconds in Kolkata", EARLY, 2000, settings={
        **LEGACY, "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MILLIS", "spark.sql.session.timeZone": "Asia/Kolkata"}),
]


def start() -> Any:
    os.environ.update(TZ=ZONE, SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    time.tzset()
    if (Path(sys.prefix) / "lib/jvm").exists():  # a conda environment that is not activated
        os.environ.setdefault("JAVA_HOME", f"{sys.prefix}/lib/jvm")
    return SparkSession.builder.master("local[1]").config(map={
        "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF",
        "spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.sql.shuffle.partitions": "1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
    }).getOrCreate()


def write(spark: Any, dataset: Dataset, folder: Path) -> None:
    for key, value in dataset.settings.items():
        spark.conf.set(key, value)
    spark.sql(f"SELECT id, {dataset.columns} FROM range({dataset.rows})").write.partitionBy(*dataset.keys).parquet(str(folder))
    for key in dataset.settings:
        spark.conf.unset(key)


def reading(spark: Any, folder: Path, leave_out: str = "") -> tuple[str, list[str]]:
    """The schema, and the rows as text, which has all the digits of a timestamp."""
    try:
        frame = spark.read.parquet(str(folder)).drop(leave_out)
        return frame.schema.json(), sorted(row[0] for row in frame.selectExpr("string(struct(*))").collect())
    except Exception as error:  # noqa: BLE001
        return f"fails with {str(error)[:300]}", []


def main() -> None:
    binary, scratch = sys.argv[1], Path(sys.argv[2])
    spark = start()
    for number, dataset in enumerate(DATASETS):
        original, copy = scratch / f"original{number}", scratch / f"copy{number}"
        write(spark, dataset, original)
        schema, rows = reading(spark, original)
        assert len(rows) == dataset.rows, schema
        shutil.copytree(original, copy)
        keys = ["--partition-by", ",".join(dataset.keys)] if dataset.keys else []
        for step, source, flags, copies in (
            ("an append", original, ["--mode", "append"], 2),
            ("a rewrite", copy, ["--mode", "overwrite", "--sort", "id"], 2),
            ("a rewrite that adds a column", original, ["--mode", "overwrite", "--derive", "1 AS one"], 1),
        ):
            subprocess.run([binary, "write", "-q", source, copy, *keys, *flags], check=True)
            got_schema, got_rows = reading(spark, copy, "one")
            print(json.dumps([f"Spark reads the schema of {dataset.name} after {step}", schema, got_schema]))
            print(json.dumps([f"Spark reads the rows of {dataset.name} after {step}", sorted(rows * copies), got_rows]))
    spark.stop()


if __name__ == "__main__":
    main()
