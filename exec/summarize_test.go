package exec_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// summarized runs a summary whole, or task by task if the options give a number of tasks.
func summarized(t *testing.T, ds fragment.Dataset, opts exec.Options, steps ...expr.Expr) []exec.ColumnSummary {
	p := exec.NewRunner(&opts).From(ds).Derive(steps...).Summarize()
	if opts.Tasks > 0 {
		p = exec.From(datasetOf(must(runByTasks(t.Context(), p, &opts))))
	}
	return must(exec.Collect[exec.ColumnSummary](t.Context(), p))
}

// flattened puts the fields of each struct after it.
func flattened(table *model.Table) *model.Table {
	flat := table.Select()
	var add func(field arrow.Field, values []any)
	add = func(field arrow.Field, values []any) {
		flat = flat.With(field, values)
		for i := 0; field.Type.ID() == arrow.STRUCT && i < field.Type.(*arrow.StructType).NumFields(); i++ {
			child, parts := field.Type.(*arrow.StructType).Field(i), make([]any, len(values))
			for row, value := range values {
				if value != nil {
					parts[row] = value.([]any)[i]
				}
			}
			child.Name = field.Name + "." + child.Name
			add(child, parts)
		}
	}
	for _, field := range table.Schema.Fields() {
		add(field, table.Column(field.Name))
	}
	return flat
}

func TestSmallSummariesAgreeWithTheModel(t *testing.T) {
	for seed := range model.Seeds(*planSeeds) {
		r := model.Rand(seed)
		table := model.RandomTable(r, model.Pick(r, 0, 1, 2, 50, 400), &model.Options{Types: model.AllTypes(), Nested: seed%3 == 0})
		opts := model.Pick(r, exec.Options{Threads: 4}, exec.Options{Threads: 2, NoPushdown: true}, exec.Options{Threads: 1, Tasks: 3})
		ds := fragment.FromBatches(table.Schema, table.Batches(nil, r, 60)...)
		got, flat := summarized(t, ds, opts), canonical(flattened(table), flattened(table).Names())
		if len(got) != len(flat.Names()) {
			t.Fatalf("seed %d: %d rows for %v", seed, len(got), flat.Names())
		}
		for i, name := range flat.Names() {
			if problem := checkSummary(got[i], flat.Select(name)); problem != "" {
				t.Fatalf("seed %d, %s of type %s: %s", seed, name, got[i].Type, problem)
			}
		}
	}
}

func checkSummary(got exec.ColumnSummary, table *model.Table) string {
	field := table.Schema.Field(0)
	t := cell.Plain(field.Type)
	spell := func(value any) string {
		return string(cell.FieldFormatter(field, model.Array(nil, t, []any{value}))(nil, 0))
	}
	values := present(table.Sort(model.SortKey{Column: field.Name}), field.Name)
	want := exec.ColumnSummary{Name: field.Name, Type: got.Type, Kind: got.Kind, Rows: int64(len(table.Rows)), Nulls: int64(len(table.Rows) - len(values))}
	alike := slices.DeleteFunc(table.Groups(field.Name), func(g *model.Table) bool { return g.Rows[0][0] == nil })
	slices.SortStableFunc(alike, func(a, b *model.Table) int { return len(b.Rows) - len(a.Rows) })
	if t.ID() != arrow.STRUCT {
		want.Distinct = new(int64(len(alike)))
		for _, g := range alike[:min(len(alike), 5)] {
			if len(g.Rows) > 1 {
				want.Common = append(want.Common, exec.ValueCount{Value: spell(g.Rows[0][0]), Rows: int64(len(g.Rows))})
			}
		}
	}
	var numbers []*big.Rat
	for _, value := range values {
		f, isFloat := value.(float64)
		switch {
		case isFloat && math.IsNaN(f):
			want.NaNs++
			continue
		case isFloat && math.IsInf(f, 0):
			want.Infinities++
		case isNumber(t):
			numbers = append(numbers, model.Exact(value, t))
		}
		if want.Min == nil && !arrow.IsNested(t.ID()) {
			want.Min, want.Max = new(spell(value)), new(spell(slices.MaxFunc(numbersFirst(values), model.Compare)))
		}
	}
	if numbers != nil {
		if problem := checkSpread(got, numbers, t); problem != "" {
			return problem
		}
	}
	got.Mean, got.Stddev, got.Q25, got.Median, got.Q75, got.Histogram = nil, nil, nil, nil, nil, nil
	got.Common = append([]exec.ValueCount(nil), got.Common...)
	if !reflect.DeepEqual(got, want) {
		return fmt.Sprintf("got %s\nwant %s", must(json.Marshal(got)), must(json.Marshal(want)))
	}
	return ""
}

// checkSpread takes them in order. Only the figures of floats and the mean may be rounded.
func checkSpread(got exec.ColumnSummary, numbers []*big.Rat, t arrow.DataType) string {
	n := int64(len(numbers))
	off := func(text *string, want *big.Rat, share float64) bool {
		found, _ := new(big.Rat).SetString(*text)
		size := new(big.Rat).Add(new(big.Rat).Abs(numbers[0]), new(big.Rat).Abs(numbers[n-1]))
		return found.Abs(found.Sub(found, want)).Cmp(size.Mul(size, new(big.Rat).SetFloat64(share))) > 0 && (share == 0 || found.Cmp(big.NewRat(1, 1e7)) > 0)
	}
	mean := new(big.Rat)
	for _, number := range numbers {
		mean.Add(mean, number)
	}
	if off(got.Mean, mean.Quo(mean, big.NewRat(n, 1)), 1e-12) {
		return fmt.Sprintf("the mean is %s, want %s", *got.Mean, mean.FloatString(9))
	}
	rounding := map[arrow.Type]float64{arrow.FLOAT16: 1e-3, arrow.FLOAT32: 1e-6, arrow.FLOAT64: 1e-15}[t.ID()]
	for i, text := range []*string{got.Q25, got.Median, got.Q75} {
		quarters := int64(i+1) * (n - 1)
		want := new(big.Rat).Sub(numbers[(quarters+3)/4], numbers[quarters/4])
		if off(text, want.Mul(want, big.NewRat(quarters%4, 4)).Add(want, numbers[quarters/4]), rounding) {
			return fmt.Sprintf("quartile %d is %s, want %s", i+1, *text, want.FloatString(9))
		}
	}
	var before int64
	for _, bin := range got.Histogram {
		from, _ := new(big.Rat).SetString(bin.Value)
		if rounding == 0 && (numbers[before].Cmp(from) < 0 || before > 0 && numbers[before-1].Cmp(from) >= 0) {
			return fmt.Sprintf("%d values are not those before %s", before, bin.Value)
		}
		before += bin.Rows
	}
	if before != n || len(got.Histogram) > 20 {
		return fmt.Sprintf("the histogram of %d values is %v", n, got.Histogram)
	}
	return ""
}

func TestEvenValuesGiveAnEvenHistogram(t *testing.T) {
	for _, text := range []string{"(id % 60 * 7)::DECIMAL(9, 2) AS x", "(id % 60)::DOUBLE AS x"} {
		bins := summarized(t, datasetOf(thirds(120)), exec.Options{}, expr.MustParse(text))[3].Histogram
		if len(bins) != 20 || slices.ContainsFunc(bins, func(bin exec.ValueCount) bool { return bin.Rows != 6 }) {
			t.Errorf("%s has the bins %v", text, bins)
		}
	}
}

func TestSummaryOfTextThatIsNotUTF8(t *testing.T) {
	table := thirds(2).With(arrow.Field{Name: "s", Type: arrow.BinaryTypes.String}, []any{"caf\xe9", "caf\xe8"})
	if got := summarized(t, datasetOf(table), exec.Options{})[2]; *got.Min != "caf\uFFFD" || *got.Distinct != 2 {
		t.Errorf("got %s", must(json.Marshal(got)))
	}
}

func TestLargeSummariesSayWhatIsAnEstimate(t *testing.T) {
	const rows = 45_000
	ds := datasetOf(thirds(rows))
	late := expr.MustParse("CASE WHEN id > 30000 AND k = 0 THEN -1 ELSE id END AS late")
	for _, opts := range []exec.Options{{Threads: 4, MemoryLimit: 1 << 20}, {Threads: 2, MemoryLimit: 8 << 20}, {Threads: 1, Tasks: 3, MemoryLimit: 1 << 20}} {
		got := summarized(t, ds, opts, late)
		id, k, s, late := got[0], got[1], got[2], got[3]
		median := must(strconv.ParseFloat(*id.Median, 64))
		if !id.Approximate || len(id.Common) > 0 || math.Abs(float64(*id.Distinct)/rows-1) > 0.03 || math.Abs(median/rows-0.5) > 0.01 ||
			strings.Join([]string{*id.Min, *id.Max, *id.Mean, (*id.Stddev)[:8]}, " ") != "0 44999 22499.5 12990.52" {
			t.Errorf("%+v: the ids are %s", opts, must(json.Marshal(id)))
		}
		if k.Approximate || *k.Distinct != 3 || fmt.Sprint(k.Common) != "[{0 15000 false} {1 15000 false} {2 15000 false}]" {
			t.Errorf("%+v: the keys are %s", opts, must(json.Marshal(k)))
		}
		for c, want := range map[*exec.ColumnSummary]exec.ValueCount{&s: {Value: "x", Rows: 15000}, &late: {Value: "-1", Rows: 4999}} {
			if len(c.Common) != 1 || c.Common[0].Value != want.Value || c.Common[0].Rows != want.Rows {
				t.Errorf("%+v: the common values of %s are %v, want %v", opts, c.Name, c.Common, want)
			}
		}
	}
}
