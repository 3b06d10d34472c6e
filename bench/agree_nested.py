"""Compares dsscan with DuckDB on random queries over lists, maps and structs."""

import random
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from agree import Case, main

WORDS = ["", "a", "b", "a b", "a,b", "it's", "null", "é", " x", "banana"]
ITEM = pa.struct([("price", pa.int64()), ("name", pa.string()), ("parts", pa.list_(pa.int32()))])
SCHEMA = pa.schema([
    ("id", pa.int64()), ("n", pa.int32()), ("word", pa.string()), ("numbers", pa.list_(pa.int64())),
    ("tags", pa.large_list(pa.string())), ("floats", pa.list_(pa.float64())), ("grid", pa.list_(pa.list_(pa.int32()))),
    ("item", ITEM), ("items", pa.list_(ITEM)), ("counts", pa.map_(pa.string(), pa.int64())),
])

# For each kind of value, the ways to write one. <kind> stands for another expression, and the first ways have none.
WAYS = {
    "int": "n; 1; 2; -1; 0; 3; item.price; <ints>[<int>]; len(<ints>); array_length(<texts>); len(<items>); <item>.price; "
           "<item>['price']; <map>[<text>]; cardinality(<map>)::BIGINT; list_sum(<ints>)::BIGINT; list_min(<ints>); "
           "list_max(<ints>); list_count(<texts>); list_unique(<ints>)::BIGINT; list_position(<ints>, <int>); "
           "list_position(<texts>, <text>); list_extract(<ints>, -2); struct_extract(<item>, 'price'); <grid>[<int>][1]",
    "text": "word; 'a'; 'b'; item.name; <texts>[<int>]; <text>[<int>]; <text>[<int>:<int>]; <item>.name; list_max(<texts>); "
            "array_to_string(<texts>, '|'); array_to_string(<ints>, ''); <ints>::TEXT; <texts>::TEXT; <items>::TEXT; "
            "<map>::TEXT; <item>::TEXT; <floats>::TEXT; <grid>::TEXT",
    "bool": "(n > 0); (tags IS NULL); list_contains(<ints>, <int>); array_has(<texts>, <text>); (<int> IN list_reverse(<ints>)); "
            "(<text> NOT IN list_reverse(<texts>)); list_has_any(<ints>, <ints>); list_has_all(<texts>, <texts>); "
            "map_contains(<map>, <text>); (<ints> = <ints>); (<texts> < <texts>); (<item> <> <item>); (<item> IS NULL); "
            "(<grid> IS DISTINCT FROM <grid>); list_contains(<items>, <item>); (list_avg(<ints>) > 1)",
    "ints": "numbers; item.parts; [1, 2]; [<int>, <int>]; <ints>[<int>:<int>]; <ints>[<int>:]; <ints>[:<int>]; "
            "<ints>[1:9:2]; list_slice(<ints>, 2, -2); (<ints> || <ints>); list_concat(<ints>, <ints>); "
            "list_append(<ints>, <int>); list_prepend(<int>, <ints>); list_sort(<ints>); list_sort(<ints>, 'DESC', 'NULLS FIRST'); "
            "list_reverse(<ints>); list_sort(list_distinct(<ints>)); flatten(<grid>); <grid>[<int>]; map_values(<map>); "
            "map_extract(<map>, <text>); element_at(<map>, 'a'); range(<int>); generate_series(<int>, 4, 2); <item>.parts; "
            "list_transform(<ints>, lambda x, i: x * i + <int>); list_filter(<ints>, lambda x: x > <int>); "
            "list_transform(<items>, lambda x: x.price); coalesce(<ints>, <ints>); TRY_CAST(<texts> AS INT[]); "
            "(CASE WHEN <bool> THEN <ints> ELSE <ints> END)",
    "texts": "tags; ['a', 'b']; [<text>, NULL]; <texts>[<int>:<int>]; string_split(<text>, 'a'); str_split(<text>, ''); "
             "string_split_regex(<text>, '[ ,]+'); map_keys(<map>); array_concat(<texts>, <texts>); list_sort(<texts>); "
             "<ints>::TEXT[]; list_transform(<items>, lambda x: x.name || word); list_filter(<texts>, lambda x: x IN tags)",
    "floats": "floats; <ints>::DOUBLE[]; list_sort(<floats>); list_append(<floats>, list_sum(<floats>))",
    "grid": "grid; [<ints>, <ints>]; list_sort(<grid>); list_transform(<items>, lambda x: x.parts); <grid>[2:]",
    "item": "item; <items>[<int>]; {'price': <int>, 'name': <text>, 'parts': <ints>}; coalesce(<item>, <item>); "
            "struct_pack(price := <int>, name := 'a', parts := [n])",
    "items": "items; <items>[:2]; [<item>, <item>]; list_filter(<items>, lambda x: x.price > <int>); list_reverse(<items>)",
    "map": "counts; MAP {'a': <int>, 'b': <int>}; map(['b', 'é'], [n, <int>]); map_from_entries(map_entries(<map>))",
}


def value(r: random.Random, of: pa.DataType) -> object:
    if r.random() < 0.12:
        return None
    length = r.choice([0, 1, 2, 3, 3, 5, 20])
    if pa.types.is_map(of):
        return [(key, value(r, of.item_type)) for key in r.sample(WORDS, min(length, 5))]
    if pa.types.is_list(of) or pa.types.is_large_list(of):
        return [value(r, of.value_type) for _ in range(length)]
    if pa.types.is_struct(of):
        return {field.name: value(r, field.type) for field in of}
    if pa.types.is_floating(of):
        return r.choice([0.0, 1.0, -2.5, 0.125, 2.0**-15, 2.0**20])
    return r.choice(WORDS) if pa.types.is_string(of) else r.randint(-3, 5)


def expression(r: random.Random, kind: str, depth: int) -> str:
    text = r.choice([way for way in WAYS[kind].split("; ") if depth or not any(f"<{other}>" in way for other in WAYS)])
    for other in WAYS:
        while f"<{other}>" in text:
            inner = expression(r, other, r.randrange(depth))
            text = text.replace(f"<{other}>", inner if inner.isidentifier() else f"({inner})", 1)
    return text


def unnested(r: random.Random) -> str:
    """Columns that add rows."""
    ints, texts, items, grid = (expression(r, kind, r.randrange(3)) for kind in ("ints", "texts", "items", "grid"))
    return r.choice([
        f"unnest({ints}) AS a", f"unnest({ints}) + n AS a, unnest({texts}) AS b", f"unnest({items}).price AS a",
        f"unnest({texts}) AS a, generate_subscripts({ints}, 1) AS b", f"unnest({grid}, recursive := true) AS a, unnest({texts}) AS b",
        f"n AS a, unnest({items}, recursive := true)", f"n AS a, unnest({expression(r, 'item', 2)})",
        "unnest(map_entries(counts)).key AS a, item.* EXCLUDE (name)",
    ])


def cases(r: random.Random, folder: Path) -> Iterator[Case]:
    for number in count():
        path = folder / f"{number // 40}.parquet"
        if not path.exists():
            rows = [{field.name: value(r, field.type) for field in SCHEMA} | {"id": i} for i in range(150)]
            pq.write_table(pa.Table.from_pylist(rows, SCHEMA), path, row_group_size=64, use_dictionary=r.random() < 0.7)
        source, column, condition = ["query", str(path)], expression(r, r.choice(list(WAYS)), 3), expression(r, "bool", 2)
        match r.randrange(6):
            case 0:
                yield Case([*source, "--filter", condition, "--select", f"id, {column} AS a"],
                           f"SELECT id, {column} FROM '{path}' WHERE {condition} ORDER BY id")
            case 1:
                yield Case([*source, "--select", f"id, {column} AS a", "--sort", "a DESC, id"],
                           f"SELECT id, {column} AS a FROM '{path}' ORDER BY a DESC, id")
            case 2:
                yield Case([*source, "--group-by", f"{column} AS a", "--agg", "count(*) AS c, min(id) AS low", "--sort", "low"],
                           f"SELECT {column} AS a, count(*), min(id) AS low FROM '{path}' GROUP BY a ORDER BY low")
            case 3:
                yield Case([*source, "--select", f"{column} AS a"], f"SELECT {column} FROM '{path}'")
            case _:
                columns, after = "id, " + unnested(r), r.choice(["TRUE", "id % 3 = 0", "a IS NOT NULL AND id > 20"])
                yield Case([*source, "--select", columns, "--then", "--filter", after, "--limit", "500"],
                           f"SELECT * FROM (SELECT {columns} FROM '{path}') WHERE {after} LIMIT 500")


if __name__ == "__main__":
    main(__doc__, cases)
