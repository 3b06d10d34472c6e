"""Queries of the kinds in ClickBench and TPC-H, on data that others made: the half that dsscan is tuned on.

Each has a sibling of its kind in unseen.py, and a coin said which went where.
"""

# Name: the folder of tables, and the statement.
QUERIES: dict[str, tuple[str, str]] = {
    "by_day": ("flights", r"""
        SELECT CAST(date AS DATE) AS day, count(*) AS n, avg(delay) AS late FROM flights GROUP BY 1"""),
    "by_year_ordered": ("tpch", r"""
        SELECT extract(year FROM o_orderdate) AS y, o_orderstatus, sum(o_totalprice) AS total FROM orders GROUP BY 1, 2"""),
    "latest_receipts": ("tpch", r"""
        SELECT l_orderkey, max(l_receiptdate) AS done, count(*) AS n FROM lineitem GROUP BY l_orderkey ORDER BY done
        DESC, l_orderkey LIMIT 20"""),
    "top_parts": ("tpch", r"""
        SELECT l_partkey, count(*) AS n, sum(l_quantity) AS qty FROM lineitem GROUP BY l_partkey ORDER BY qty DESC,
        l_partkey LIMIT 10"""),
    "lines_by_clerk": ("tpch", r"""
        SELECT o_clerk, count(*) AS n, avg(l_discount) AS discount FROM lineitem JOIN orders ON l_orderkey = o_orderkey
        WHERE o_orderstatus = 'F' GROUP BY o_clerk"""),
    "sales_by_segment": ("tpch", r"""
        SELECT c_mktsegment, n_name, sum(o_totalprice) AS total FROM orders JOIN customer ON o_custkey = c_custkey JOIN
        nation ON c_nationkey = n_nationkey GROUP BY c_mktsegment, n_name"""),
    "distinct_parts": ("tpch", r"""
        SELECT count(DISTINCT l_partkey) AS n FROM lineitem"""),
    "routes_by_origin": ("flights", r"""
        SELECT origin, count(DISTINCT destination) AS routes, count(*) AS n FROM flights GROUP BY origin"""),
    "distinct_routes": ("flights", r"""
        SELECT DISTINCT origin, destination FROM flights"""),
    "first_urgent_orders": ("tpch", r"""
        SELECT * FROM orders WHERE o_comment LIKE '%express%' ORDER BY o_orderdate, o_orderkey LIMIT 10"""),
    "worst_delays": ("flights", r"""
        SELECT * FROM flights ORDER BY delay DESC, date, origin, destination LIMIT 100"""),
    "ilike_lines": ("tpch", r"""
        SELECT count(*) AS n FROM lineitem WHERE l_comment ILIKE '%Final Dep%'"""),
    "part_colours": ("tpch", r"""
        SELECT split_part(p_name, ' ', 1) AS colour, max(length(replace(p_name, ' ', ''))) AS size, count(*) AS n FROM
        part GROUP BY 1"""),
    "regexp_phones": ("tpch", r"""
        SELECT regexp_replace(c_phone, '^([0-9]+)-.*$', '\1') AS country, avg(c_acctbal) AS balance FROM customer GROUP
        BY 1"""),
    "common_line_comments": ("tpch", r"""
        SELECT l_returnflag, l_comment, count(*) AS n FROM lineitem WHERE l_shipmode = 'RAIL' GROUP BY l_returnflag,
        l_comment ORDER BY n DESC, l_comment, l_returnflag LIMIT 10"""),
    "pivot_modes": ("tpch", r"""
        SELECT l_linestatus, sum(CASE WHEN l_shipmode = 'AIR' THEN l_extendedprice ELSE 0 END) AS air, sum(CASE WHEN
        l_shipmode IN ('RAIL', 'TRUCK') THEN l_extendedprice ELSE 0 END) AS land, sum(CASE WHEN l_receiptdate >
        l_commitdate THEN 1 ELSE 0 END) AS late FROM lineitem GROUP BY l_linestatus"""),
    "line_totals": ("tpch", r"""
        SELECT sum(l_quantity) AS qty, avg(l_tax) AS tax, min(l_extendedprice * l_discount) AS least,
        stddev(l_linenumber) AS spread FROM lineitem"""),
    "busiest_routes": ("flights", r"""
        SELECT origin, destination, count(*) AS n, avg(delay) AS late FROM flights GROUP BY origin, destination ORDER BY
        n DESC, origin, destination LIMIT 20"""),
    "median_delay": ("flights", r"""
        SELECT destination, median(delay) AS middle, quantile_cont(delay, 0.95) AS tail FROM flights GROUP BY
        destination"""),
    "one_supplier": ("tpch", r"""
        SELECT * FROM lineitem WHERE l_suppkey = 7706"""),
    "orders_with_returns": ("tpch", r"""
        SELECT o_orderstatus, count(*) AS n FROM orders WHERE o_orderkey IN (SELECT l_orderkey FROM lineitem WHERE
        l_returnflag = 'R' AND l_quantity > 40) GROUP BY o_orderstatus"""),
    "between_states": ("flights", r"""
        SELECT a.state AS leaves, b.state AS lands, count(*) AS n FROM flights JOIN airports a ON origin = a.iata JOIN
        airports b ON destination = b.iata WHERE delay > 30 GROUP BY a.state, b.state"""),
    "supply_margin": ("tpch", r"""
        SELECT l_returnflag, sum(l_extendedprice - ps_supplycost * l_quantity) AS margin FROM lineitem JOIN partsupp ON
        l_partkey = ps_partkey AND l_suppkey = ps_suppkey WHERE l_shipdate >= DATE '1997-06-01' GROUP BY l_returnflag"""),
    "pairs_supplied": ("tpch", r"""
        SELECT l_suppkey, l_shipmode, count(*) AS n, sum(l_tax) AS tax FROM lineitem GROUP BY l_suppkey, l_shipmode
        ORDER BY n DESC, l_suppkey, l_shipmode LIMIT 10"""),
}
