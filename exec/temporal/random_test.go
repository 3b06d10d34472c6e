package temporal

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var seeds = flag.Int("seeds", 30, "how many random plans, and random joins, to try")

// A draw is a random plan in the making. Each step keeps an order that is promised.
type draw struct {
	*testCluster
	r      *rand.Rand
	runner *exec.Runner
	tables int
}

func newDraw(t *testing.T, seed int) *draw {
	r := model.Rand(seed)
	d := &draw{r: r, testCluster: newTestCluster(t, WorkerOptions{MemoryLimit: model.Pick[int64](r, 0, 0, 256<<10)})}
	d.runner = exec.NewRunner(&exec.Options{Tasks: model.Pick(r, 1, 2, 3, 7), NoOptimize: r.IntN(6) == 0, BatchRows: model.Pick(r, 0, 70)})
	t.Cleanup(func() { d.runner.Close() })
	return d
}

func (d *draw) inMemory(table *model.Table) exec.Plan {
	return d.runner.From(fragment.FromBatches(table.Schema, table.Batches(nil, d.r, 300)...))
}

// source is in memory, in a cache, or in files under a key of some type.
func (d *draw) source() exec.Plan {
	opts := &model.Options{ID: true, Nested: d.r.IntN(3) == 0, Tame: d.r.IntN(2) == 0}
	rows := model.Pick(d.r, 0, 1, 300, 1200, 1200)
	if rows == 0 || d.r.IntN(2) == 0 {
		opts.Types = model.AllTypes()
		plan := d.inMemory(model.RandomTable(d.r, rows, opts))
		if d.r.IntN(3) == 0 {
			return must(plan.Cache(d.t.Context()))
		}
		return plan
	}
	t, keys := model.Pick(d.r, model.CommonTypes()...), make([]any, rows)
	values := model.RandomValues(d.r, t, 5, &model.Options{Tame: true})
	for i := range keys {
		keys[i] = values[i*len(values)/rows]
	}
	d.tables++
	dir := d.store(fmt.Sprint(d.tables), model.RandomTable(d.r, rows, opts).With(arrow.Field{Name: "part", Type: t, Nullable: true}, keys), "part")
	return d.runner.From(must(hive.Open(d.t.Context(), dir, &hive.Options{FileColumn: model.Pick(d.r, "", "file"), RowColumn: model.Pick(d.r, "", "row")})))
}

func (d *draw) sortKeys(names []string) (keys []exec.SortKey) {
	for _, name := range names {
		key := model.Pick(d.r, exec.Asc(name), exec.Desc(name))
		keys = append(keys, model.Pick(d.r, key, key.NullsFirst()))
	}
	return keys
}

func (d *draw) step(p exec.Plan, number int) exec.Plan {
	table := must(model.Collect(p.Batches(d.t.Context())))
	table.Schema = must(p.Schema(d.t.Context()))
	flat := slices.DeleteFunc(table.Names(), func(name string) bool { return arrow.IsNested(table.Schema.Field(table.Index(name)).Type.ID()) })
	d.r.Shuffle(len(flat), func(i, j int) { flat[i], flat[j] = flat[j], flat[i] })
	some, name := flat[:1+d.r.IntN(min(len(flat), 2))], fmt.Sprint("n", number)
	switch kind := d.r.IntN(13); {
	case kind >= 11:
		over := model.RandomWindow(d.r, table, some[1:], flat[len(flat)-1:])
		text := model.Pick(d.r, "row_number()", "lag(%s)", "count(DISTINCT %s)", "last_value(%s)")
		return p.Derive(expr.MustParse(strings.ReplaceAll(text, "%s", some[0]) + " OVER " + over.String()).As(name))
	case kind == 0 && len(table.Rows) > 0:
		return p.Filter(expr.MustParse(model.RandomFilter(d.r, table, nil).String()))
	case kind == 1 && len(table.Rows) > 0:
		return p.Derive(expr.MustParse(model.RandomExpr(d.r, table, nil).String()).As(name))
	case kind == 2:
		return p.Offset(model.Pick[int64](d.r, 0, 5, 250)).Limit(model.Pick[int64](d.r, 0, 1, 150, 700, 5000))
	case kind == 3 && len(table.Rows) < 2000:
		return p.Union(p.Sort(d.sortKeys(some)...))
	case kind == 4 || kind == 5:
		column := expr.Col(flat[len(flat)-1])
		aggregates := []expr.Expr{expr.Count().As(name), expr.Call("first", column).As(name + "first"), expr.Call("last", column).As(name + "last"),
			expr.Last(column).IgnoreNulls().As(name + "known")}
		return p.GroupBy(some).Agg(aggregates...).Sort(d.sortKeys(some)...)
	case kind == 6:
		return p.Select(expr.Cols(some...)...).Distinct().Sort(d.sortKeys(some)...)
	case kind == 7:
		return p.Repartition(1+d.r.IntN(4), some...).Sort(d.sortKeys(some)...)
	case kind == 8:
		right := p.Limit(400).GroupBy(some).Agg(expr.Count().As(name))
		return p.Join(right, &exec.JoinOptions{On: exec.On(some...), How: model.Pick(d.r, exec.InnerJoin, exec.LeftJoin, exec.SemiJoin, exec.AntiJoin)})
	}
	return p.Sort(d.sortKeys(some)...)
}

func TestRandomPlansGiveTheLocalRowsInOrder(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := newDraw(t, seed)
			plan := d.source()
			for n := range 1 + d.r.IntN(4) {
				plan = d.step(plan, n)
			}
			d.agree(plan)
			if got, want := must(d.Count(t.Context(), plan)), must(plan.Count(t.Context())); got != want {
				t.Errorf("counted %d of %d rows", got, want)
			}
		})
	}
}

// keyFamilies are types that compare with each other, and after them values that fit some of them.
var keyFamilies = [][2][]string{
	{
		{"int8", "int64", "uint64", "float32", "float64", "decimal(9,2)", "decimal(60,1)"},
		strings.Fields("-128 -3 -0.0 0 0.5 1 2 2.5 3 5 8 13 21 100 NaN Infinity 9007199254740992 9007199254740993 18446744073709551615"),
	},
	{
		{"date", "timestamp[s]", "timestamp[ns]"},
		strings.Fields("1969-12-31 1970-01-01 1970-01-01T00:00:00.001 1970-01-01T00:00:01 1970-01-02 2001-02-03 2262-01-01 9999-01-01"),
	},
	{
		{"string", "large_string", "string_view", "binary", "dictionary<string, int32>"},
		{"", "a", "a\x00", "ab", "b", "é", strings.Repeat("long", 70), strings.Repeat("long", 70) + "er", strings.Repeat("long", 70) + "est"},
	},
}

func TestRandomJoinsGiveTheLocalRowsInOrder(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			d := newDraw(t, seed)
			opts := &exec.JoinOptions{On: exec.On("a", "b")[:1+d.r.IntN(2)]}
			opts.How = model.Pick(d.r, exec.InnerJoin, exec.LeftJoin, exec.SemiJoin, exec.AntiJoin, exec.RightJoin, exec.FullJoin)
			rows := [2]int{model.Pick(d.r, 0, 700, 700, 700), model.Pick(d.r, 0, 30, 30, 90)}
			if d.r.IntN(2) == 0 {
				rows[0], rows[1] = rows[1], rows[0]
			}
			if opts.How != exec.RightJoin && opts.How != exec.FullJoin && d.r.IntN(2) == 0 {
				opts.AsOf = &exec.AsOf{On: exec.JoinKey{Left: "k"}, Direction: model.Pick(d.r, exec.Backward, exec.Forward, exec.Nearest)}
				opts.On, rows = opts.On[:d.r.IntN(len(opts.On)+1)], [2]int{700, 700}
			}
			sides := [2]*model.Table{numbers(rows[0]), numbers(rows[1])}
			for _, name := range []string{"a", "b"} {
				family := model.Pick(d.r, keyFamilies...)
				var keyType arrow.DataType
				for side, table := range sides {
					if side == 0 || opts.How != exec.FullJoin {
						keyType = must(cell.ParseType(model.Pick(d.r, family[0]...)))
					}
					values := make([]any, len(table.Rows))
					for i := range values {
						if value, err := cell.Parse(model.Pick(d.r, family[1]...), keyType); err == nil {
							values[i] = value
						}
					}
					sides[side] = table.With(arrow.Field{Name: name, Type: keyType, Nullable: true}, values)
				}
			}
			d.agree(d.inMemory(sides[0]).Join(d.inMemory(sides[1]), opts))
		})
	}
}
