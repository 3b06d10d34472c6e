"""The siblings of everyday.py's queries. Never profile or tune on these: they show whether tuning carries over."""

# Name: the folder of tables, and the statement.
QUERIES: dict[str, tuple[str, str]] = {
    "by_hour_and_origin": ("flights", r"""
        SELECT extract(hour FROM date) AS h, origin, avg(delay) AS late FROM flights GROUP BY 1, 2"""),
    "by_month_shipped": ("tpch", r"""
        SELECT date_trunc('month', l_shipdate) AS m, sum(l_quantity) AS qty, count(*) AS n FROM lineitem GROUP BY 1"""),
    "largest_orders": ("tpch", r"""
        SELECT l_orderkey, sum(l_extendedprice) AS total FROM lineitem GROUP BY l_orderkey ORDER BY total DESC,
        l_orderkey LIMIT 10"""),
    "top_customers": ("tpch", r"""
        SELECT o_custkey, avg(o_totalprice) AS mean, count(*) AS n FROM orders GROUP BY o_custkey HAVING count(*) > 30
        ORDER BY n DESC, o_custkey LIMIT 25"""),
    "lines_by_priority": ("tpch", r"""
        SELECT o_orderpriority, sum(l_extendedprice) AS total FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE
        o_orderdate >= DATE '1995-01-01' GROUP BY o_orderpriority"""),
    "sales_by_brand": ("tpch", r"""
        SELECT p_brand, sum(l_extendedprice * (1 - l_discount)) AS net FROM lineitem JOIN part ON l_partkey = p_partkey
        WHERE p_size < 15 GROUP BY p_brand"""),
    "distinct_orders": ("tpch", r"""
        SELECT count(DISTINCT l_orderkey) AS n FROM lineitem WHERE l_shipmode = 'AIR'"""),
    "customers_by_priority": ("tpch", r"""
        SELECT o_orderpriority, count(DISTINCT o_custkey) AS customers, sum(o_totalprice) AS total FROM orders GROUP BY
        o_orderpriority"""),
    "distinct_comments": ("tpch", r"""
        SELECT count(DISTINCT p_comment) AS comments, count(DISTINCT p_type) AS types FROM part"""),
    "dearest_lines": ("tpch", r"""
        SELECT * FROM lineitem ORDER BY l_extendedprice DESC, l_orderkey, l_linenumber LIMIT 10"""),
    "first_comments": ("tpch", r"""
        SELECT o_orderkey, o_comment FROM orders ORDER BY o_comment, o_orderkey LIMIT 10"""),
    "ilike_orders": ("tpch", r"""
        SELECT o_orderstatus, count(*) AS n FROM orders WHERE o_comment ILIKE '%pending%' AND o_comment NOT LIKE '%fox%'
        GROUP BY o_orderstatus"""),
    "comment_prefixes": ("tpch", r"""
        SELECT upper(substr(o_comment, 1, 3)) AS prefix, count(*) AS n, avg(length(o_comment)) AS size FROM orders GROUP
        BY 1"""),
    "regexp_orders": ("tpch", r"""
        SELECT count(*) AS n FROM orders WHERE regexp_matches(o_comment, 'bold (deposits|requests)')"""),
    "common_order_comments": ("tpch", r"""
        SELECT o_comment, count(*) AS n FROM orders GROUP BY o_comment ORDER BY n DESC, o_comment LIMIT 10"""),
    "delay_bands": ("flights", r"""
        SELECT origin, sum(CASE WHEN delay <= 0 THEN 1 ELSE 0 END) AS early, sum(CASE WHEN delay BETWEEN 1 AND 15 THEN 1
        ELSE 0 END) AS near, sum(CASE WHEN delay > 15 THEN distance ELSE 0 END) AS late_miles FROM flights GROUP BY
        origin"""),
    "flight_totals": ("flights", r"""
        SELECT count(*) AS n, sum(distance) AS miles, avg(delay) AS late, max(delay) AS worst FROM flights WHERE delay
        <> 0"""),
    "distance_histogram": ("flights", r"""
        SELECT floor(distance / 100.0) AS band, count(*) AS n, min(delay) AS best FROM flights WHERE origin <> 'ORD'
        GROUP BY 1"""),
    "median_price": ("tpch", r"""
        SELECT o_orderpriority, median(CAST(o_totalprice AS DOUBLE)) AS middle FROM orders GROUP BY o_orderpriority"""),
    "one_week": ("flights", r"""
        SELECT * FROM flights WHERE date >= TIMESTAMP '2001-03-05 00:00:00' AND date < TIMESTAMP '2001-03-12 00:00:00'
        AND origin IN ('SFO', 'LAX', 'SEA')"""),
    "idle_customers": ("tpch", r"""
        SELECT c_mktsegment, count(*) AS n FROM customer WHERE c_custkey NOT IN (SELECT o_custkey FROM orders WHERE
        o_orderdate >= DATE '1997-01-01') GROUP BY c_mktsegment"""),
    "delay_by_state": ("flights", r"""
        SELECT state, count(*) AS n, avg(delay) AS late FROM flights JOIN airports ON origin = iata GROUP BY state"""),
    "above_own_mean": ("tpch", r"""
        SELECT count(*) AS n FROM orders JOIN (SELECT o_custkey AS customer, avg(o_totalprice) AS mean FROM orders GROUP
        BY o_custkey) m ON o_custkey = customer WHERE o_totalprice > 2 * mean"""),
    "busiest_minutes": ("flights", r"""
        SELECT date, origin, count(*) AS n FROM flights GROUP BY date, origin ORDER BY n DESC, date, origin LIMIT 10"""),
}
