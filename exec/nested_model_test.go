package exec_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var nestedSeeds = flag.Int("nested-plans", 40, "how many random plans on nested values to try")

// asParquet writes a table to a file in memory, and opens it.
func asParquet(t *testing.T, table *model.Table, rowGroupRows int64) fragment.Dataset {
	fs, reader := afero.NewMemMapFs(), table.Reader(nil, model.Rand(0), 300)
	defer reader.Release()
	must(hive.Write(t.Context(), "/data", reader, &hive.WriteOptions{FS: fs, Parquet: parquet.WriteOptions{RowGroupRows: rowGroupRows, Compression: "none"}}))
	return must(hive.Open(t.Context(), "/data", &hive.Options{FS: fs}))
}

// inOtherLayouts returns a type for the same values.
func inOtherLayouts(r *rand.Rand, t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.ListType:
		item := t.ElemField()
		item.Type = inOtherLayouts(r, item.Type)
		return model.Pick[arrow.DataType](r, arrow.ListOfField(item), arrow.LargeListOfField(item), arrow.ListViewOfField(item), arrow.LargeListViewOfField(item))
	case *arrow.StructType:
		fields := t.Fields()
		for i := range fields {
			fields[i].Type = inOtherLayouts(r, fields[i].Type)
		}
		return arrow.StructOf(fields...)
	case *arrow.StringType:
		return model.Pick[arrow.DataType](r, t, arrow.BinaryTypes.LargeString, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t})
	}
	return t
}

func nestedDataset(t *testing.T, r *rand.Rand) (*model.Table, fragment.Dataset) {
	text := arrow.BinaryTypes.String
	opts := &model.Options{ID: true, Nested: true, Tame: r.IntN(2) == 0, Columns: 3, Types: append(model.CommonTypes(), text, text, text, text, text, text)}
	table := model.RandomTable(r, model.Pick(r, 1, 30, 150), opts)
	for i, name := range []string{"tags", "pair"} {
		list := []arrow.DataType{arrow.ListOf(text), arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int16)}[i]
		table = table.With(arrow.Field{Name: name, Type: list, Nullable: true}, model.RandomValues(r, list, len(table.Rows), opts))
	}
	if r.IntN(2) == 0 {
		return table, asParquet(t, table, 60)
	}
	fields := table.Schema.Fields()
	for i := range fields {
		fields[i].Type = inOtherLayouts(r, fields[i].Type)
	}
	schema, whole := arrow.NewSchema(fields, nil), table.Batch(nil)
	whole = must(column.MapColumns(schema, len(table.Rows), func(i int) (arrow.Array, error) {
		return column.Convert(memory.DefaultAllocator, whole.Column(i), fields[i].Type)
	}))
	cut := r.Int64N(whole.NumRows())
	return table, fragment.FromBatches(schema, whole.NewSlice(0, cut), whole.NewSlice(cut, whole.NumRows()))
}

// formula returns a random one on some column, with its values.
func (s *script) formula(operations int) (model.Formula, []any) {
	name := model.Pick(s.r, s.want.Names()...)
	for try := 0; try < 3 && !arrow.IsNested(s.typeOf(name).ID()); try++ {
		name = model.Pick(s.r, s.want.Names()...)
	}
	f := model.RandomFormula(s.r, name, s.typeOf(name), operations)
	return f, f.Column(s.want.Column(name))
}

// columns selects or derives a few formulas, and may unnest those that are lists.
func (s *script) columns(unnests bool) {
	want, kept := s.want, s.some(s.want.Names(), 2)
	var texts, lists []string
	for range 1 + s.r.IntN(3) {
		f, values := s.formula(s.r.IntN(4))
		name := s.newName()
		if unnests && column.FamilyOf(f.Type) == column.Lists {
			if s.r.IntN(3) == 0 {
				numbers := s.newName()
				texts, lists, kept = append(texts, "generate_subscripts("+f.Text+", 1) AS "+numbers), append(lists, numbers), append(kept, numbers)
				want = want.With(arrow.Field{Name: numbers, Type: arrow.ListOf(arrow.PrimitiveTypes.Int64)}, subscripts(values))
			}
			f.Text, lists = "unnest("+f.Text+")", append(lists, name)
		}
		texts, kept = append(texts, f.Text+" AS "+name), append(kept, name)
		want = want.With(arrow.Field{Name: name, Type: f.Type, Nullable: true}, values)
	}
	if lists != nil {
		want = want.Unnest(lists...)
	}
	if len(want.Rows) > 3000 {
		return
	}
	added := list(strings.Join(texts, ", "))
	if s.r.IntN(3) == 0 {
		s.add(fmt.Sprint("derive ", added), want, func(p exec.Plan) exec.Plan { return p.Derive(added...) })
		return
	}
	all := append(expr.Cols(kept[:len(kept)-len(added)]...), added...)
	s.add(fmt.Sprint("select ", all), want.Select(kept...), func(p exec.Plan) exec.Plan { return p.Select(all...) })
}

func subscripts(lists []any) []any {
	numbered := make([]any, len(lists))
	for row, v := range lists {
		items, _ := v.([]any)
		numbers := make([]any, len(items))
		for i := range numbers {
			numbers[i] = int64(i + 1)
		}
		numbered[row] = numbers
	}
	return numbered
}

func (s *script) nestedStep() {
	switch name := model.Pick(s.r, s.want.Names()...); s.r.IntN(9) {
	case 0, 1:
		f, values := s.formula(1 + s.r.IntN(2))
		want := &model.Table{Schema: s.want.Schema}
		for i, v := range values {
			if v != nil && v != any(false) {
				want.Rows = append(want.Rows, s.want.Rows[i])
			}
		}
		if f.Type.ID() != arrow.BOOL {
			f.Text += " IS NOT NULL"
		}
		s.add("filter "+f.Text, want, func(p exec.Plan) exec.Plan { return p.Filter(expr.MustParse(f.Text)) })
	case 2:
		s.add("sort by "+name, s.want.Sort(model.SortKey{Column: name, Desc: true}), func(p exec.Plan) exec.Plan { return p.Sort(exec.Desc(name)) })
	case 3:
		s.add("rows 3 to 40", s.want.Slice(2, 38), func(p exec.Plan) exec.Plan { return p.Offset(2).Limit(38) })
	case 4:
		twice := &model.Table{Schema: s.want.Schema, Rows: slices.Concat(s.want.Rows, s.want.Rows)}
		s.add("union", twice, func(p exec.Plan) exec.Plan { return p.Union(p) })
	default:
		s.columns(s.r.IntN(3) > 0)
	}
}

func TestRandomNestedPlansAgreeWithTheModel(t *testing.T) {
	for seed := range model.Seeds(*nestedSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &script{r: model.Rand(seed), ordered: true}
			var ds fragment.Dataset
			s.want, ds = nestedDataset(t, s.r)
			for range 1 + s.r.IntN(4) {
				s.nestedStep()
			}
			s.columns(true)
			if key := model.Pick(s.r, s.want.Names()...); s.r.IntN(3) == 0 {
				s.ordered = false
				s.add("distinct "+key, canonical(s.want.Select(key).Distinct(), []string{key}), func(p exec.Plan) exec.Plan { return p.Select(expr.Col(key)).Distinct() })
			}
			schema, err := s.apply(exec.From(ds)).Schema(t.Context())
			if err != nil {
				t.Fatalf("%v\n%s", err, strings.Join(s.text, "\n"))
			}
			s.want = &model.Table{Schema: schema, Rows: s.want.Rows} // the model leaves layouts open
			s.check(t, ds, exec.Options{Threads: 4, BatchRows: 16, MemoryLimit: 1 << 20})
			s.check(t, ds, exec.Options{Threads: 1, NoPushdown: true})
			s.check(t, ds, exec.Options{Threads: 1, Tasks: 3}, model.Pick(s.r, ruleNames()...))
		})
	}
}
