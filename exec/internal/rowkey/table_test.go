package rowkey

import (
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestKeysWithOneHashStayApart(t *testing.T) {
	keys := &Keys{
		Words:  []uint64{1, 2, 3, 1, 2, 4, oneWord, 1, 2, 3},
		Spans:  []Span{{0, 3}, {0, 2}, {0, 1}, {1, 2}, {3, 2}, {0, 0}, {3, 1}, {5, 2}, {3, 3}, {7, 3}},
		Hashes: make([]uint64, 10),
	}
	var table Table
	for range 3 { // the last finds a table that has stopped growing
		groups := make([]uint32, 10)
		table.Number(groups, keys)
		for i := range groups {
			for j := range groups {
				if slices.Equal(keys.Key(i), keys.Key(j)) != (groups[i] == groups[j]) || table.Len() != 7 {
					t.Fatal(groups)
				}
			}
		}
	}
}

func TestKeysDecodeToTheirRows(t *testing.T) {
	for seed := range model.Seeds(60) {
		r := model.Rand(seed)
		want := model.RandomTable(r, 50, &model.Options{Types: model.AllTypes(), Nested: true, Columns: model.Pick(r, 1, 3, 70)})
		lengths := make([]any, len(want.Rows))
		for i := range lengths {
			lengths[i] = strings.Repeat("x", model.Pick(r, 0, 15, 16, 17, 254, 255, 256, 70_000))
		}
		want = want.With(arrow.Field{Name: "long", Type: arrow.BinaryTypes.String}, lengths)
		var types []arrow.DataType
		var columns []Column
		for _, arr := range want.Batch(nil).NewSlice(3, 50).Columns() {
			c, err := new(Viewer).View(arr)
			if err != nil {
				t.Fatal(err)
			}
			types, columns = append(types, arr.DataType()), append(columns, c)
		}
		format := NewFormat(types)
		keys, err := (&Encoder{Format: format}).Encode(columns, 47)
		if err != nil {
			t.Fatal(err)
		}
		arrs, err := (&Decoder{Format: format}).Decode(nil, dirty{}, keys.Words, keys.Spans)
		if err != nil {
			t.Fatal(err)
		}
		got := &model.Table{Schema: want.Schema, Rows: make([]model.Row, 47)}
		for _, arr := range arrs {
			for i, value := range model.Values(arr) {
				got.Rows[i] = append(got.Rows[i], value)
			}
		}
		if diff := model.Diff(want.Slice(3, -1), got, model.AnyZero); diff != "" {
			t.Fatalf("seed %d: %s", seed, diff)
		}
	}
}

// dirty is an allocator whose buffers are full of ones.
type dirty struct{}

func (dirty) Allocate(size int) []byte { return slices.Repeat([]byte{0xFF}, size) }
func (dirty) Free([]byte)              {}

func (d dirty) Reallocate(size int, b []byte) []byte {
	grown := d.Allocate(size)
	copy(grown, b)
	return grown
}
