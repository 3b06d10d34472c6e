package expr_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/expr/typed"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// A grower makes expressions of every function and cast, by trying random ones until they bind.
type grower struct {
	*rand.Rand
	table *model.Table
	batch arrow.RecordBatch
	parts []string
}

var (
	literals = strings.Split("0|1|-1|2|7|-3|100|0.5|-2.25|1e300|-0e0|'nan'::DOUBLE|'inf'::DOUBLE|9223372036854775807|NULL|TRUE|"+
		"''|'a'|'a%'|'%a_'|'1'|'year'|'month'|'week'|'day'|'hour'|'second'|'%Y-%m-%d %H'|'America/Sao_Paulo'|DATE '2031-03-30'|"+
		"INTERVAL 1 DAY|INTERVAL '-1 month'|INTERVAL '90 minutes'|TIMESTAMP '2031-10-26 02:30:00'", "|")
	shapes = strings.Split("_ + _|_ - _|_ * _|_ / _|_ // _|_ % _|-_|_ + 1|_ * -2|_ = _|_ < _|_ <> _|_ AND _|_ OR _|NOT _|_ IS NULL|_ IS TRUE|"+
		"_ IS DISTINCT FROM _|_ IN (_, _)|_ BETWEEN _ AND _|_ LIKE _|_ NOT ILIKE _|CASE WHEN _ THEN _ ELSE _ END|CASE _ WHEN _ THEN _ END|"+
		"_::DATE|_ + INTERVAL 1 DAY|_ - INTERVAL 1 MONTH|left(_, 1)|round(_, -1)|round(_, 1)|date_trunc('day', _)|date_trunc('hour', _)|date_diff('day', _, _)|"+
		"[_, _]|[_, NULL, _]|_[_]|_[-1]|_[_:_]|{'a': _, 'b': _}|_.a|MAP {_: _}|_ IN [_, _]|_::TEXT[]|apply(_, lambda v: v = _)|apply(_, lambda v, i: [v, _][i])", "|")
	functions = slices.DeleteFunc(typed.Names(), func(name string) bool {
		_, err := expr.Call(name, 1).MarshalText()
		return err != nil
	})
)

func newGrower(seed int) *grower {
	g := &grower{Rand: model.Rand(seed)}
	g.table = model.RandomTable(g.Rand, 1+g.IntN(70), &model.Options{Types: model.AllTypes(), Columns: 3, Tame: seed%2 == 0})
	// Times around the changes of clocks at midnight, where a day's order breaks.
	zone := model.Pick(g.Rand, "America/Sao_Paulo", "America/Goose_Bay", "Pacific/Apia", "Australia/Lord_Howe")
	change := map[string][]int64{"America/Sao_Paulo": {1508036400, 1518919200}, "America/Goose_Bay": {1162090860},
		"Pacific/Apia": {1325239200}, "Australia/Lord_Howe": {1522508400}}[zone]
	times, around, reach := make([]any, len(g.table.Rows)), model.Pick(g.Rand, change...), model.Pick[int64](g.Rand, 4e6, 2e8)
	for i := range times {
		times[i] = around*1000 + g.Int64N(2*reach) - reach
	}
	g.table = g.table.With(arrow.Field{Name: "ts", Type: &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: zone}}, times)
	g.batch, g.parts = g.table.Batch(nil), g.table.Names()
	return g
}

func (g *grower) next() (string, *expr.Bound) {
	for {
		shape := model.Pick(g.Rand, shapes...)
		switch g.IntN(5) {
		case 0:
			shape = model.Pick(g.Rand, "CAST", "TRY_CAST") + "(\x00 AS " + cell.TypeName(model.Pick(g.Rand, model.AllTypes()...)) + ")"
		case 1, 2, 3:
			shape = model.Pick(g.Rand, functions...) + "(\x00" + strings.Repeat(", \x00", g.IntN(3)) + ")"
		default:
			shape = strings.NewReplacer("_trunc", "_trunc", "_diff", "_diff", "_", "\x00").Replace(shape)
		}
		for strings.Contains(shape, "\x00") {
			shape = strings.Replace(shape, "\x00", "("+model.Pick(g.Rand, model.Pick(g.Rand, g.parts, g.parts, literals)...)+")", 1)
		}
		b, err := expr.Bind(expr.MustParse(shape), g.table.Schema)
		if err != nil || len(shape) > 300 {
			continue
		}
		if len(b.Columns()) > 0 {
			g.parts = append(g.parts, shape)
		}
		return shape, b
	}
}

// filter compares an expression with one of its own values.
func (g *grower) filter(t *testing.T) *expr.Bound {
	for {
		text, b := g.next()
		if arrow.IsNested(cell.Plain(b.Type()).ID()) {
			continue
		}
		row := int64(g.IntN(len(g.table.Rows)))
		if values, err := eval(t, b, g.batch.NewSlice(row, row+1)); err == nil && values[0] != nil {
			text = fmt.Sprintf("(%s) %s %s", text, model.Pick(g.Rand, "=", "<>", "<", "<=", ">", ">="), model.Literal(values[0], cell.Plain(b.Type())))
		} else {
			text = "(" + text + ") IS NULL"
		}
		if b, err := expr.BindFilter(expr.MustParse(model.Pick(g.Rand, "", "NOT ")+text), g.table.Schema); err == nil {
			return b
		}
	}
}

// rowByRow evaluates each row alone; one that fails gives "fails".
func rowByRow(t *testing.T, b *expr.Bound, batch arrow.RecordBatch) (values []any) {
	for row := range batch.NumRows() {
		value, err := eval(t, b, batch.NewSlice(row, row+1))
		if err != nil {
			value = []any{"fails"}
			if !isRowError(err) || !binding.CanFail(b) {
				t.Errorf("%s: %v; CanFail is %v", b, err, binding.CanFail(b))
			}
		}
		values = append(values, value...)
	}
	return values
}

func TestEveryWayToEvaluateAgrees(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		g := newGrower(seed)
		coded := &model.Table{Rows: g.table.Rows}
		fields := g.table.Schema.Fields()
		for i := range fields {
			fields[i].Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: cell.Plain(fields[i].Type)}
		}
		coded.Schema = arrow.NewSchema(fields, nil)
		codedBatch := coded.Batch(nil)
		for range 12 {
			text, b := g.next()
			want := rowByRow(t, b, g.batch)
			complain := func(how string, got any) {
				t.Errorf("seed %d: %s, %s: got %.150v, want %.150v\n%s", seed, text, how, fmt.Sprint(got), fmt.Sprint(want), cell.FieldsText(g.table.Schema.Fields()))
			}
			for how, batch := range map[string]arrow.RecordBatch{"whole": g.batch, "on dictionaries": codedBatch} {
				if got, err := eval(t, b, batch); (err != nil) != slices.Contains(want, "fails") || err == nil && !sameValues(got, want) {
					complain(how, fmt.Sprint(err, got))
				}
			}
			again := bind(t, b.String(), g.table.Schema)
			if got := rowByRow(t, again, g.batch); !sameValues(got, want) || !arrow.TypeEqual(again.Type(), b.Type()) {
				complain("bound again as "+b.String(), fmt.Sprint(again.Type(), got))
			}

			row, column := g.IntN(len(want)), g.IntN(len(fields))
			fixed := binding.With(b, map[string]any{fields[column].Name: g.table.Rows[row][column]})
			for _, b := range []*expr.Bound{fixed, bind(t, fixed.String(), g.table.Schema)} {
				if got := rowByRow(t, b, g.batch.NewSlice(int64(row), int64(row+1))); !sameValues(got, want[row:row+1]) {
					complain(fmt.Sprint("in row ", row, " as ", b), got)
				}
			}
		}
	}
}

// checkSimplify tries a filter on short runs of sorted rows, whose facts are tight enough to decide it.
func checkSimplify(t *testing.T, r *rand.Rand, table *model.Table, b *expr.Bound, verdicts map[expr.Verdict]int) {
	if columns := b.Columns(); len(columns) > 0 {
		table = table.Sort(model.SortKey{Column: columns[0][0]})
	}
	batch := table.Batch(nil)
	for range 12 {
		start := r.IntN(len(table.Rows))
		part := table.Slice(start, 1+r.IntN(1+r.IntN(len(table.Rows))))
		rows := batch.NewSlice(int64(start), int64(start+len(part.Rows)))
		forget := r.IntN(12)
		verdict, rest := b.Simplify(func(path expr.Path) expr.Facts {
			facts := factsOf(part.Column(path[0]))
			switch forget {
			case 0:
				facts.Min = nil
			case 1:
				facts.Max = nil
			case 2:
				facts.NoNaN, facts.NoNulls, facts.AllNull = false, false, false
			}
			return facts
		})
		verdicts[verdict]++
		want, wantErr := match(b, rows, nil)
		got, err := match(rest, rows, func(int) bool { return verdict != expr.Never })
		if !slices.Equal(got, want) || (err == nil) != (wantErr == nil) {
			t.Errorf("%s is %v, leaving %s: keeps %v, %v; want %v, %v\n%.500s", b, verdict, rest, got, err, want, wantErr, part)
			return
		}
	}
}

func TestSimplifyNeverChangesTheAnswer(t *testing.T) {
	verdicts := map[expr.Verdict]int{}
	for seed := range model.Seeds(*seeds) {
		g := newGrower(seed)
		for range 6 {
			checkSimplify(t, g.Rand, g.table, g.filter(t), verdicts)
			plain := model.RandomFilter(g.Rand, g.table, &model.ExprOptions{MayFail: true, Plain: g.IntN(2) == 0})
			checkSimplify(t, g.Rand, g.table, bind(t, plain.String(), g.table.Schema), verdicts)
		}
	}
	if least := verdicts[expr.Maybe] / 8; verdicts[expr.Never] < least || verdicts[expr.Always] < least {
		t.Errorf("too few filters were decided for the test to mean much: %v", verdicts)
	}
}
