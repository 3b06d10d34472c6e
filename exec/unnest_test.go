package exec_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// orders has three rows, and six leaves besides id.
func orders(t *testing.T) fragment.Dataset {
	fields := must(cell.ParseFields("id:int64, items:list<struct<name:string, price:int32, parts:list<int64>>>, m:map<string, struct<a:int64, b:int64>>"))
	return asParquet(t, &model.Table{Schema: arrow.NewSchema(fields, nil), Rows: []model.Row{
		{int64(1), []any{[]any{"bolt", int64(3), []any{int64(7), int64(8)}}, nil}, []any{[]any{"k", []any{int64(4), int64(5)}}}},
		{int64(2), []any{}, nil},
		{int64(3), []any{[]any{"nut", int64(2), []any{int64(9)}}}, []any{}},
	}}, 100)
}

// withSteps applies steps that are written as in a golden plan, with semicolons between them.
func withSteps(p exec.Plan, steps string) exec.Plan {
	for step := range strings.SplitSeq(steps, "; ") {
		switch verb, args, _ := strings.Cut(step, " "); verb {
		case "select":
			p = p.Select(list(args)...)
		case "derive":
			p = p.Derive(list(args)...)
		case "filter":
			p = p.Filter(expr.MustParse(args))
		case "sort":
			p = p.Sort(must(exec.ParseSort(args))...)
		case "agg":
			p = p.Agg(list(args)...)
		case "first":
			p = p.Limit(1)
		case "twice":
			p = p.Union(p)
		case "join":
			p = p.Join(p.Select(expr.Col("id")), &exec.JoinOptions{On: exec.On("id")})
		}
	}
	return p
}

func TestNestedQueriesReadOnlyTheirLeaves(t *testing.T) {
	ds := orders(t)
	for _, c := range []struct {
		steps, want string
		leaves      int64
	}{
		{"select items[1].price", "price: [3] [null] [2]", 1},
		{"select len(items) AS n", "n: [2] [0] [1]", 1},
		{"select map_keys(m) AS k", `k: [["k"]] [null] [[]]`, 1},
		{"select m['k'].b", "b: [5] [null] [null]", 2},
		{"filter items[1].price > 2; select id", "id: [1]", 2},
		{"select unnest(items).price", "price: [3] [null] [2]", 1},
		{"select unnest(items) AS i; filter i.price < 3; select i.name", `name: ["nut"]`, 2},
		{"derive unnest(items) AS i, unnest(i.parts) AS part; select part", "part: [7] [8] [9]", 1},
		{"derive unnest(items) AS i, i.*, price * 2 AS twice; select twice", "twice: [6] [null] [4]", 1},
		{"select unnest(items, recursive := true); first", `name price parts: ["bolt", 3, [7, 8]]`, 3},
		{"select unnest(items) AS i; agg count(*) AS n", "n: [3]", 1},
		{"select unnest(items).price; sort id DESC", "price: [2] [3] [null]", 2},
		{"sort id DESC; select map_keys(m) AS k, items[-1].name", `k name: [[], "nut"] [null, null] [["k"], null]`, 3},
		{"twice; select unnest(items).price", "price: [3] [null] [2] [3] [null] [2]", 2},
		{"join; select unnest(items).price", "price: [3] [null] [2]", 3},
		{"select rank() OVER (ORDER BY items) AS r, unnest(items).price; sort id DESC", "r price: [3, 2] [2, 3] [2, null]", 4},
		{"derive unnest(items).price AS id; filter id = 2; first; select id", "id: [2]", 1},
		{"derive {'id': -id}.*; filter id = -2; first; select id", "id: [-2]", 1},
	} {
		p := withSteps(exec.From(ds), c.steps)
		table := must(model.Collect(p.Batches(t.Context())))
		got := strings.Join(table.Names(), " ") + ":"
		for _, row := range table.Rows {
			got += " " + model.Show(row)
		}
		if pages := p.Runner().Stats().Pages.Read; got != c.want || pages != c.leaves {
			t.Errorf("%s gives %s from %d pages, want %s from %d", c.steps, got, pages, c.want, c.leaves)
		}
	}
}

func TestMisplacedUnnestIsRefused(t *testing.T) {
	ds := orders(t)
	for steps, want := range map[string]string{
		"filter §unnest(items).price > 1":                        "adds rows",
		"agg sum(§unnest(items).price)":                          "adds rows",
		"sort §unnest(items)":                                    "adds rows",
		"select list_transform(items, lambda i: §unnest(items))": "adds rows",
		"select unnest(§id)":                                     "needs a list or a struct",
		"select unnest(§m)":                                      "map_entries",
		"select §unnest(items[1]) AS i":                          "have no name",
		"select unnest(items).§cost":                             `unknown field "cost"`,
		"select generate_subscripts(items, §2)":                  "dimension 1",
		"derive items.§*":                                        "only a struct",
		"select items[1].* EXCLUDE (§cost)":                      `unknown field "cost"`,
		"select len(items[1].§*)":                                "stand alone",
	} {
		_, args, _ := strings.Cut(steps, " ")
		_, err := withSteps(exec.From(ds), strings.Replace(steps, "§", "", 1)).Schema(t.Context())
		if fault, ok := errors.AsType[*expr.Error](err); !ok || !strings.Contains(fault.Message, want) || fault.Pos != strings.Index(args, "§") {
			t.Errorf("%s: got %v, want %q there", steps, err, want)
		}
	}
}

func TestUnnestGivesBoundedBatches(t *testing.T) {
	const items = 3000
	p := exec.NewRunner(&exec.Options{BatchRows: 1000}).From(orders(t))
	for wide, most := range map[string]int64{"id": 1000, "repeat('x', 10000 + id)": 500} {
		var rows int64
		for batch, err := range withSteps(p, fmt.Sprintf("first; select %s AS w; sort w; derive unnest(range(%d)) AS i", wide, items)).Batches(t.Context()) {
			if err != nil || batch.NumRows() > most || column.Values[int64](batch.Column(1))[0] != rows {
				t.Fatalf("beside %s, a batch after %d rows is wrong: %v", wide, rows, err)
			}
			rows += batch.NumRows()
		}
		if rows != items {
			t.Errorf("beside %s there are %d rows, want %d", wide, rows, items)
		}
	}
}
