"""The benchmark's workloads: the same question put to dsscan and to each peer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from string import Formatter

import polars as pl
import pyarrow.compute as pc
from pyarrow.dataset import Expression, field

import everyday
import unseen


@dataclass(frozen=True)
class Workload:
    name: str
    args: str = ""  # dsscan's arguments; {name} stands for that dataset's folder
    sql: str = ""  # for DuckDB and Polars; {name} stands for that dataset as a table
    where: Expression | None = None  # pyarrow.dataset runs the workloads that give a filter
    columns: tuple[str, ...] | None = None
    polars: Callable[..., pl.LazyFrame] | None = None  # where Polars has no SQL for it
    order: tuple[str, ...] = ()  # the result must be ascending in these columns
    without_polars: bool = False  # its plan for this SQL takes many seconds, or all the memory
    # A folder with a file for each table, on which every engine runs sql. Without sql, the name gives a TPC statement's number.
    tables: str = ""

    def datasets(self) -> set[str]:
        if self.tables:
            return {self.tables}
        return {name for _, name, _, _ in Formatter().parse(self.sql) if name}


def scan(name: str, dataset: str, predicate: str, where: Expression, *columns: str) -> Workload:
    select = ", ".join(columns) or "*"
    return Workload(name, f'query {{{dataset}}} --filter "{predicate}" --select "{select}"',
                    f"SELECT {select} FROM {{{dataset}}} WHERE {predicate}", where, columns or None)


def group(name: str, keys: str, aggregates: str) -> Workload:
    return Workload(name, f'query {{groups}} --group-by "{keys}" --agg "{aggregates}"',
                    f"SELECT {keys}, {aggregates} FROM {{groups}} GROUP BY {keys}")


def window(name: str, dataset: str, call: str, keep: str, columns: str) -> Workload:
    return Workload(name, f'query {{{dataset}}} --derive "{call} AS w" --filter "{keep}" --select "{columns}" --unordered',
                    f"SELECT {columns} FROM (SELECT *, {call} AS w FROM {{{dataset}}}) s WHERE {keep}")


HEAVY = "type = 'residential' AND m3 > 30"
heavy = (field("type") == "residential") & (field("m3") > 30)
FOUR = ("subscriber", "period", "region", "m3")
Q6 = ("l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01' "
      "AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24")
q6 = ((field("l_shipdate") >= date(1994, 1, 1)) & (field("l_shipdate") < date(1995, 1, 1))
      & (field("l_discount") >= Decimal("0.05")) & (field("l_discount") <= Decimal("0.07"))
      & (field("l_quantity") < Decimal("24.00")))
Q1 = ("sum(l_quantity) AS qty, sum(l_extendedprice) AS base, "
      "sum(l_extendedprice * (1 - l_discount)) AS net, avg(l_discount) AS disc, count(*) AS n")
JOIN = "SELECT key, xv, yv FROM {x} JOIN {y} USING (key)"
ASOF = """SELECT t.symbol, t.ts, price, CASE WHEN t.ts - q.ts <= INTERVAL 1 MINUTE THEN bid END AS bid
          FROM {trades} t ASOF LEFT JOIN {quotes} q ON t.symbol = q.symbol AND t.ts >= q.ts"""

SUITES: dict[str, list[Workload]] = {
    "scan": [
        scan("one_partition", "meters", f"period = '2026-03' AND {HEAVY}",
             (field("period") == "2026-03") & heavy, *FOUR),
        scan("fifth_of_rows", "meters", HEAVY, heavy, *FOUR),
        scan("two_numbers", "meters", HEAVY, heavy, "index", "m3"),
        scan("point_lookup", "meters", "subscriber = 'A0123456'", field("subscriber") == "A0123456"),
        scan("rare_rows", "meters", "pressure < 0.01", field("pressure") < 0.01),
        scan("every_row", "meters", "m3 > 0", field("m3") > 0),
        scan("q6_rows", "lineitem", Q6, q6, "l_extendedprice", "l_discount"),
        scan("q6_rows_zstd", "lineitem_zstd", Q6, q6, "l_extendedprice", "l_discount"),
        scan("in_list", "lineitem", "l_shipmode IN ('MAIL', 'SHIP') AND l_returnflag = 'R'",
             field("l_shipmode").isin(["MAIL", "SHIP"]) & (field("l_returnflag") == "R"),
             "l_orderkey", "l_shipdate"),
        scan("like", "lineitem", "l_comment LIKE '%special requests%'",
             pc.match_substring(field("l_comment"), "special requests"), "l_orderkey"),
        scan("small_files", "events", "value < 10", field("value") < 10),
        scan("small_files_pruned", "events", "site = 's3' AND value < 10",
             (field("site") == "s3") & (field("value") < 10)),
    ],
    "shapes": [
        scan("from_polars", "meters_polars", HEAVY, heavy, *FOUR),
        scan("from_parquet_go", "orders", "status = 'sent' AND total > 900",
             (field("status") == "sent") & (field("total") > 900)),
        scan("one_row_group", "meters_one_group", HEAVY, heavy, *FOUR),
        scan("wide_all", "wide", "c0 < 100", field("c0") < 100),
        scan("wide_few", "wide", "c0 < 100", field("c0") < 100, "c1", "c101", "c199"),
        scan("long_strings", "documents", "topic = 3", field("topic") == 3),
        scan("long_strings_like", "documents", "body LIKE '%c4ca423 c%'",
             pc.match_substring(field("body"), "c4ca423 c"), "id"),
        scan("mostly_null", "sparse", "a > 500", field("a") > 500),
    ],
    "group": [
        group("h2o_q1", "id1", "sum(v1) AS v1"),
        group("h2o_q2", "id1, id2", "sum(v1) AS v1"),
        group("h2o_q3", "id3", "sum(v1) AS v1, avg(v3) AS v3"),
        group("h2o_q4", "id4", "avg(v1) AS v1, avg(v2) AS v2, avg(v3) AS v3"),
        group("h2o_q5", "id6", "sum(v1) AS v1, sum(v2) AS v2, sum(v3) AS v3"),
        group("h2o_q6", "id4, id5", "median(v3) AS med, stddev(v3) AS sd"),
        group("h2o_q7", "id3", "max(v1) - min(v2) AS spread"),
        group("h2o_q9", "id2, id4", "pow(corr(v1, v2), 2) AS r2"),
        group("h2o_q10", "id1, id2, id3, id4, id5, id6", "sum(v3) AS v3, count(*) AS n"),
        Workload("tpch_q1", f"""query {{lineitem}} --filter "l_shipdate <= DATE '1998-09-02'" """
                            f'--group-by l_returnflag,l_linestatus --agg "{Q1}"',
                 f"SELECT l_returnflag, l_linestatus, {Q1} FROM {{lineitem}} "
                 "WHERE l_shipdate <= DATE '1998-09-02' GROUP BY l_returnflag, l_linestatus"),
        Workload("two_stage_chain",
                 """query {meters} --filter "period <= '2026-03'" --group-by subscriber,region """
                 '--agg "avg(m3) AS mean" --then --filter "mean > 10" --group-by region '
                 '--agg "avg(mean) AS average" --sort "average DESC" --limit 3',
                 "SELECT region, avg(mean) AS average FROM (SELECT subscriber, region, avg(m3) AS mean "
                 "FROM {meters} WHERE period <= '2026-03' GROUP BY subscriber, region) s "
                 "WHERE mean > 10 GROUP BY region ORDER BY average DESC LIMIT 3"),
    ],
    "join": [
        Workload("sort", "query {x} --sort key", "SELECT * FROM {x} ORDER BY key", order=("key",)),
        Workload("sort_strings", "query {groups} --select id3,id4,v3 --sort id3,id4",
                 "SELECT id3, id4, v3 FROM {groups} ORDER BY id3, id4", order=("id3", "id4")),
        Workload("top_10", 'query {x} --sort "key, xv" --limit 10',
                 "SELECT * FROM {x} ORDER BY key, xv LIMIT 10", order=("key", "xv")),
        Workload("big_join_ordered", "query {x} --join {y} --on key", f"{JOIN} ORDER BY key",
                 order=("key", "xv", "yv")),
        Workload("big_join_any_order", "query {x} --join {y} --on key --unordered", JOIN),
        Workload("lookup_join", 'query {groups} --join {names} --on id6 --group-by name --agg "sum(v3) AS v3"',
                 "SELECT name, sum(v3) AS v3 FROM {groups} JOIN {names} USING (id6) GROUP BY name"),
        Workload("asof", "query {trades} --join {quotes} --on symbol --asof ts --within 1m "
                         "--how left --select symbol,ts,price,bid --unordered", ASOF,
                 polars=lambda trades, quotes: trades.sort("ts").join_asof(
                     quotes.sort("ts"), on="ts", by="symbol", tolerance="1m", check_sortedness=False)),
    ],
    "window": [
        window("h2o_q8", "groups", "row_number() OVER (PARTITION BY id6 ORDER BY v3 DESC)", "w <= 2", "id6, v3"),
        window("latest_per_key", "x", "row_number() OVER (PARTITION BY key ORDER BY xv DESC)", "w = 1", "key, xv"),
        window("lag", "quotes", "bid - lag(bid) OVER (PARTITION BY symbol ORDER BY ts)", "w > 9000", "symbol, ts, w"),
        window("rolling_mean", "quotes",
               "avg(bid) OVER (PARTITION BY symbol ORDER BY ts ROWS BETWEEN 99 PRECEDING AND CURRENT ROW)",
               "w > 5500.00005", "symbol, ts, w"),
        window("share_of_group", "groups", "v3 / sum(v3) OVER (PARTITION BY id3)", "w > 0.02", "id3, v3, w"),
    ],
    "nested": [
        Workload("unnest_count", 'query {tagged} --select "unnest(tags) AS tag" --then --group-by tag --agg "count(*) AS n"',
                 "SELECT tag, count(*) AS n FROM (SELECT unnest(tags) AS tag FROM {tagged}) s GROUP BY tag"),
        Workload("list_contains", """query {tagged} --filter "list_contains(tags, 't7')" --select id""",
                 "SELECT id FROM {tagged} WHERE array_contains(tags, 't7')"),
        Workload("json_field", """query {tagged} --group-by "payload ->> 'city' AS city" --agg "count(*) AS n" """,
                 "SELECT city, count(*) AS n FROM (SELECT payload ->> 'city' AS city FROM {tagged}) s GROUP BY city"),
    ],
    "tpch": [Workload(f"tpch_{n:02}", tables="tpch", without_polars=n in (8, 9, 18, 21)) for n in range(1, 23)],
    "everyday": [Workload(name, sql=sql, tables=tables) for name, (tables, sql) in everyday.QUERIES.items()],
    "unseen": [Workload(name, sql=sql, tables=tables) for name, (tables, sql) in unseen.QUERIES.items()],
    "write": [
        Workload("csv_to_dataset", "write {meters_csv} --partition-by period", "SELECT * FROM {meters_csv}"),
        Workload("repartition", """write {meters} --filter "period <= '2026-04'" --partition-by region""",
                 "SELECT * FROM {meters} WHERE period <= '2026-04'", field("period") <= "2026-04"),
    ],
}
