package exec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/hivetest"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// withPayload adds a column that costs far more to read than the others.
func withPayload(table *model.Table) *model.Table {
	payload := make([]any, len(table.Rows))
	for i := range payload {
		payload[i] = fmt.Sprintf("%0300d", i)
	}
	return table.With(arrow.Field{Name: "payload", Type: arrow.BinaryTypes.String}, payload)
}

func inFiles(t *testing.T, table *model.Table, fileRows, groupRows int64) fragment.Dataset {
	files := afero.NewMemMapFs()
	must(hivetest.Write(t.Context(), "/ds", table, hive.WriteOptions{FS: files, FileRows: fileRows, Parquet: parquet.WriteOptions{RowGroupRows: groupRows}}))
	return must(hive.Open(t.Context(), "/ds", &hive.Options{FS: files}))
}

// checkTopK sorts by some of the names, each in a random direction.
func checkTopK(t *testing.T, r *rand.Rand, p exec.Plan, table *model.Table, names []string, k int) {
	t.Helper()
	var keys []exec.SortKey
	var modelKeys []model.SortKey
	for _, i := range r.Perm(len(names))[:1+r.IntN(len(names))] {
		modelKey, key := model.SortKey{Column: names[i], Desc: r.IntN(2) == 0, NullsFirst: r.IntN(4) == 0}, exec.Asc(names[i])
		if modelKey.Desc {
			key = exec.Desc(names[i])
		}
		if modelKey.NullsFirst {
			key = key.NullsFirst()
		}
		keys, modelKeys = append(keys, key), append(modelKeys, modelKey)
	}
	got := must(model.Collect(p.Sort(keys...).Limit(int64(k)).Batches(t.Context())))
	if want := table.Sort(modelKeys...).Slice(0, k).Column("id"); !slices.Equal(got.Column("id"), want) {
		t.Fatalf("by %v: the rows %v, want %v", keys, got.Column("id"), want)
	}
}

func TestTopKOfWideRowsAgreesWithTheModel(t *testing.T) {
	for seed := range model.Seeds(24) {
		r := model.Rand(seed)
		table := withPayload(model.RandomTable(r, 300, &model.Options{ID: true, Columns: 4, NoNulls: seed%2 == 0}))
		p := exec.NewRunner(&exec.Options{Threads: 1 + seed%3}).From(inFiles(t, table, 100, 20))
		if seed%3 == 0 {
			p = p.Filter(expr.MustParse("id >= 50 AND id < 290"))
			table = table.Slice(50, 240)
		}
		for range 6 {
			checkTopK(t, r, p, table, []string{"c0", "c1", "c2", "c3"}, model.Pick(r, 1, 5, 30))
		}
	}
}

func TestTopKOfLongBatchesAgreesWithTheModel(t *testing.T) {
	for seed := range model.Seeds(6) {
		r := model.Rand(seed)
		table := model.RandomTable(r, 3000, &model.Options{ID: true, Columns: 2})
		p := exec.From(fragment.FromBatches(table.Schema, table.Batch(nil)))
		for range 3 {
			checkTopK(t, r, p, table, []string{"id", "c0", "c1"}, model.Pick(r, 1, 40))
		}
	}
}

func TestTopKReadsOnlyTheRowGroupsThatItNeeds(t *testing.T) {
	integer := arrow.PrimitiveTypes.Int64
	table := &model.Table{Schema: arrow.NewSchema([]arrow.Field{{Name: "id", Type: integer}, {Name: "zigzag", Type: integer}, {Name: "parity", Type: integer}}, nil)}
	for i := range int64(400) {
		table.Rows = append(table.Rows, model.Row{i, i % 2 * i, i % 2})
	}
	ds := inFiles(t, withPayload(table), 200, 20)
	for _, c := range []struct {
		columns    string
		keys       []exec.SortKey
		first      int64
		mostValues int64
		why        string
	}{
		{"*", []exec.SortKey{exec.Desc("zigzag")}, 399, 19*20 + 4*20, "the keys come first"},
		{"*, zigzag * 2 AS twice", []exec.SortKey{exec.Desc("twice")}, 399, 19*20 + 4*20, "so does a computed key"},
		{"id", []exec.SortKey{exec.Desc("id")}, 399, 20, "the last file's statistics give a bound"},
		{"id, parity", []exec.SortKey{exec.Asc("parity"), exec.Asc("id")}, 0, 2 * 20, "the bound has both keys"},
	} {
		runner := exec.NewRunner(&exec.Options{Threads: 1})
		got := must(model.Collect(runner.From(ds).Select(list(c.columns)...).Sort(c.keys...).Limit(3).Batches(t.Context())))
		if read := runner.Stats().Values.Read; got.Column("id")[0] != c.first || read > c.mostValues {
			t.Errorf("%s: the rows %v, from %d values; want at most %d", c.why, got.Column("id"), read, c.mostValues)
		}
	}
}
