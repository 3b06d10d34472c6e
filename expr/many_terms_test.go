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
	"github.com/dsscan/dsscan/internal/testing/model"
)

// randomTerms returns conditions that mostly test the same columns, against values that the table has.
func randomTerms(r *rand.Rand, table *model.Table, n int) (terms []string) {
	names := table.Names()[:1+r.IntN(2)]
	value := func(name string) string {
		for range 10 {
			if v := model.Pick(r, table.Column(name)...); v != nil {
				return model.Literal(v, cell.Plain(table.Schema.Field(table.Schema.FieldIndices(name)[0]).Type))
			}
		}
		return "NULL"
	}
	for range n {
		var tests []string
		for _, name := range names {
			a, b := value(name), value(name)
			test := model.Pick(r, "= "+a, "= "+a, "IN ("+a+", "+b+")", "BETWEEN "+a+" AND "+a)
			if r.IntN(40) == 0 {
				test = model.Pick(r, "< "+a, ">= "+a, "BETWEEN "+a+" AND "+b)
			}
			tests = append(tests, expr.Col(name).String()+" "+test)
		}
		if r.IntN(3) == 0 {
			tests = append(tests, model.RandomFilter(r, table, &model.ExprOptions{MayFail: r.IntN(30) == 0, Plain: true}).String())
		}
		terms = append(terms, "(("+strings.Join(tests, ") AND (")+"))")
	}
	return terms
}

func TestALongOrAgreesWithItsTerms(t *testing.T) {
	verdicts := map[expr.Verdict]int{}
	var types []arrow.DataType
	for _, field := range schemaOf("a:int8, b:int64, c:uint64, d:float64, e:float32, f:string, g:decimal(38,4), h:date32, i:dictionary<string, int32>, j:bool").Fields() {
		types = append(types, field.Type)
	}
	for seed := range model.Seeds(*seeds / 5) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 150, &model.Options{Types: types, Columns: 3, Tame: seed%2 == 0})
		batch, terms, not := table.Batch(nil), randomTerms(r, table, 70), model.Pick(r, "", "NOT ")
		indexed := bind(t, not+"("+strings.Join(terms, " OR ")+")", table.Schema)
		// A term within a function has no guards.
		plain := bind(t, not+"(coalesce("+strings.Join(terms, ", NULL) OR coalesce(")+", NULL))", table.Schema)
		want, wantErr := eval(t, plain, batch)
		if got, err := eval(t, indexed, batch); !sameValues(got, want) || (err == nil) != (wantErr == nil) {
			t.Fatalf("seed %d: %.200s is %v, %v; want %v, %v", seed, indexed, got, err, want, wantErr)
		}
		if wantErr == nil {
			if got, err := match(indexed, batch, nil); err != nil || !slices.Equal(got, must(match(plain, batch, nil))) {
				t.Fatalf("seed %d: %.200s keeps %v, %v; want those of %v", seed, indexed, got, err, want)
			}
		}
		checkSimplify(t, r, table, indexed, verdicts)
	}
	if verdicts[expr.Never]+verdicts[expr.Always] < verdicts[expr.Maybe]/8 {
		t.Errorf("too few filters were decided for the test to mean much: %v", verdicts)
	}
}

func longOr(term string) string {
	terms := make([]string, 2000)
	for i := range terms {
		terms[i] = fmt.Sprintf(term, 10*i, i%7)
	}
	return "(" + strings.Join(terms, " OR ") + ")"
}

func TestPruningLooksAtFewTermsOfALongOr(t *testing.T) {
	schema := schemaOf("a:int64, b:int64, s:string")
	for text, want := range map[string][2]expr.Verdict{
		longOr("a = %d AND b = %d"):                        {expr.Always, expr.Never},
		longOr("b = %[2]d AND a = %[1]d AND s LIKE '%%x'"): {expr.Maybe, expr.Never},
		longOr("a BETWEEN %d AND %[1]d + %[2]d"):           {expr.Always, expr.Never},
		longOr("a // 1 = %d AND b >= %d"):                  {expr.Always, expr.Never},
		"NOT " + longOr("a = %d AND b = %d"):               {expr.Never, expr.Always},
	} {
		b := bind(t, text, schema)
		for i, a := range []int64{100, 109} {
			asked, facts := 0, map[string]expr.Facts{"a": binding.FactsOf(a), "b": binding.FactsOf(int64(3))}
			got, _ := b.Simplify(func(path expr.Path) expr.Facts {
				asked++
				return facts[path[0]]
			})
			if got != want[i] || asked > 10 {
				t.Errorf("%.50s is %v for %d after %d questions, want %v", text, got, a, asked, want[i])
			}
		}
	}
}

func TestARowMeetsFewTermsOfALongOr(t *testing.T) {
	batch := tableOf("a:int64, b:int64", "100|3", "100|4", "101|3", "19990|4").Batch(nil)
	f, calls := counted()
	b := must(expr.Bind(expr.MustParse(longOr("f(a + %d) > 0 AND a = %[1]d AND b = %[2]d")).Using(f), batch.Schema()))
	if kept := must(match(b, batch, nil)); !slices.Equal(kept, []int{0, 3}) || *calls > 8 {
		t.Errorf("it keeps %v after %d calls", kept, *calls)
	}
}
