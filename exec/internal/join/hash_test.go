package join

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

var hashKinds = []Kind{
	{Pairs: true}, {Matched: true}, {Unmatched: [2]bool{Left: true}}, {Matched: true, Unmatched: [2]bool{Left: true}},
	{Pairs: true, Unmatched: [2]bool{Left: true}}, {Pairs: true, Unmatched: [2]bool{Right: true}}, {Pairs: true, Unmatched: [2]bool{true, true}},
}

// The types of a family compare with each other.
var keyFamilies = [][]arrow.DataType{
	{arrow.PrimitiveTypes.Int64, arrow.PrimitiveTypes.Int32, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float64},
	{arrow.PrimitiveTypes.Float64, arrow.PrimitiveTypes.Float32},
	{arrow.BinaryTypes.String, arrow.BinaryTypes.LargeString, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}},
}

// A hashSide is a table of an id and some keys, which stand for small numbers.
type hashSide struct {
	*model.Table
	keys [][]int
}

const nan = -2

func randomSide(r *rand.Rand, name string, rows, distinct int, families [][]arrow.DataType) hashSide {
	fields := []arrow.Field{{Name: name, Type: arrow.PrimitiveTypes.Int64, Nullable: true}}
	for k, family := range families {
		fields = append(fields, arrow.Field{Name: fmt.Sprint(name, k), Type: model.Pick(r, family...), Nullable: true})
	}
	side, odd, skew := hashSide{Table: &model.Table{Schema: arrow.NewSchema(fields, nil)}}, model.Pick(r, 0, 0.05), model.Pick(r, 0, 0, 0.6)
	for id := range rows {
		row, keys := model.Row{int64(id)}, []int(nil)
		for _, field := range fields[1:] {
			key := r.IntN(distinct)
			switch chance := r.Float64(); {
			case chance < odd/2 && IsFloat(field.Type):
				key = nan
			case chance < odd:
				key = null
			case chance < skew:
				key = 0
			}
			row, keys = append(row, keyValue(r, key, field.Type)), append(keys, key)
		}
		side.Rows, side.keys = append(side.Rows, row), append(side.keys, keys)
	}
	return side
}

func keyValue(r *rand.Rand, key int, t arrow.DataType) any {
	switch {
	case key == null:
		return nil
	case key == nan:
		return math.NaN()
	case IsFloat(t) && key == 0:
		return math.Copysign(0, r.Float64()-0.5)
	case IsFloat(t):
		return float64(key)
	case arrow.IsUnsignedInteger(t.ID()):
		return uint64(key)
	case arrow.IsInteger(t.ID()):
		return int64(key)
	}
	return fmt.Sprint("key ", key)
}

// hashByLoops gives each row of the result as the ids of its two rows; that of a mark join has 1 or 0 for the right one.
func hashByLoops(spec *HashSpec, sides [2]hashSide) (want []pair) {
	matched := make([]bool, len(sides[Right].keys))
	for l, left := range sides[Left].keys {
		found := false
		for r, right := range sides[Right].keys {
			matches := spec.Condition == nil || (l+r)%3 == 0
			for k, key := range spec.Keys {
				matches = matches && left[k] == right[k] && (left[k] >= 0 || key.NullsMatch)
			}
			found, matched[r] = found || matches, matched[r] || matches
			if matches && spec.Pairs {
				want = append(want, pair{int64(l), int64(r)})
			}
		}
		switch {
		case spec.Matched && spec.Unmatched[Left]:
			want = append(want, pair{int64(l), int64(asCount(found))})
		case found && spec.Matched || !found && spec.Unmatched[Left]:
			want = append(want, pair{int64(l), null})
		}
	}
	for r := range matched {
		if spec.Unmatched[Right] && !matched[r] {
			want = append(want, pair{null, int64(r)})
		}
	}
	return want
}

func randomHashSpec(t *testing.T, r *rand.Rand, kind Kind, keys int) *HashSpec {
	ids := []Source{{Side: Left}, {Side: Right}}
	spec := &HashSpec{Kind: kind, Build: r.IntN(2), Schema: resultSchema, Sources: ids}
	switch {
	case kind.Matched && kind.Unmatched[Left]:
		spec.Schema, spec.Sources = arrow.NewSchema([]arrow.Field{resultSchema.Field(0), {Name: "found", Type: arrow.FixedWidthTypes.Boolean}}, nil), ids[:1]
	case !kind.Pairs:
		spec.Schema, spec.Sources = schemaOf("left"), ids[:1]
	}
	for k := range keys {
		spec.Keys = append(spec.Keys, HashKey{Columns: [2]int{k + 1, k + 1}, NullsMatch: r.IntN(3) == 0})
	}
	if r.IntN(2) == 0 {
		var err error
		spec.Reads, spec.Pair = ids, schemaOf("l", "r")
		if spec.Condition, err = expr.BindFilter(expr.MustParse("(l + r) % 3 = 0"), spec.Pair); err != nil {
			t.Fatal(err)
		}
	}
	return spec
}

// The least budget makes a join split its parts again, and load the skewed ones in blocks.
func TestHashAgreesWithNestedLoops(t *testing.T) {
	spilled := 0
	for seed := range max(model.Seeds(140), 42) {
		r, families := model.Rand(seed), [][]arrow.DataType(nil)
		for range model.Pick(r, 0, 1, 1, 1, 2, 3) {
			families = append(families, model.Pick(r, keyFamilies...))
		}
		spec, distinct := randomHashSpec(t, r, hashKinds[seed%len(hashKinds)], len(families)), model.Pick(r, 3, 40, 400)
		checked := memory.NewCheckedAllocator(memory.DefaultAllocator)
		env := flow.NewEnv(1+r.IntN(3), model.Pick[int64](r, plenty, 4<<10, 256))
		env.Allocator, env.BatchRows, env.TempDir, env.Plain = checked, model.Pick(r, 50, 32<<10), t.TempDir(), r.IntN(4) == 0
		var sides [2]hashSide
		var streams [2]flow.Stream
		var batches []arrow.RecordBatch
		for side, name := range []string{"l", "r"} {
			sides[side] = randomSide(r, name, model.Pick(r, 0, 1, 30, 200, 200, 300), distinct, families)
			own := sides[side].Batches(checked, r, 100)
			streams[side], batches = flow.FromBatches(env, sides[side].Schema, own...), append(batches, own...)
		}
		got := idsOf(t, Hash(env, spec, streams[Left], streams[Right]))
		if want := hashByLoops(spec, sides); !slices.Equal(sorted(got), sorted(want)) {
			t.Errorf("seed %d, %+v: got %d rows, which differ from the %d wanted", seed, spec, len(got), len(want))
		}
		if used := env.Budget.Used(); used != 0 {
			t.Errorf("seed %d: %d bytes of the budget are still taken", seed, used)
		}
		model.Release(batches)
		checked.AssertSize(t, 0)
		spilled += asCount(env.Counters.SpilledBytes.Load() > 0)
	}
	if spilled == 0 {
		t.Error("no join spilled")
	}
}

func idsOf(t *testing.T, result flow.Stream) (pairs []pair) {
	err := result.InOrder(t.Context(), nil, func(batch arrow.RecordBatch) error {
		for _, row := range model.FromBatches(batch.Schema(), batch).Rows {
			p := pair{null, null}
			for side, value := range row {
				switch value := value.(type) {
				case int64:
					p[side] = value
				case bool:
					p[side] = int64(asCount(value))
				}
			}
			pairs = append(pairs, p)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return pairs
}
