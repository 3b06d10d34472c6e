// Command icebergdeletes has iceberg-go write random histories with position deletes, equality deletes and deletion
// vectors, and fails unless dsscan reads each snapshot as iceberg-go does, with and without pushdown.
//
// iceberg-go is large, so this is a module of its own:
//
//	go -C bench/icebergdeletes run .
package main

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	ice "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/iceberg"
	"github.com/dsscan/dsscan/scanner"
)

var (
	seeds = flag.Uint64("seeds", 12, "the number of histories")
	steps = flag.Int("steps", 10, "the commits in each")
)

var ctx = context.Background()

const mostID = 3000

func main() {
	flag.Parse()
	log.SetFlags(0)
	dir := must(os.MkdirTemp("", "icebergdeletes"))
	warehouse := must(hadoop.NewCatalog("local", dir, nil))
	check(warehouse.CreateNamespace(ctx, table.Identifier{"db"}, nil))
	snapshots, kinds := 0, map[string]int{}
	for seed := range *seeds {
		h := newHistory(warehouse, seed)
		for range *steps {
			h.step()
		}
		for _, s := range h.table.Metadata().Snapshots() {
			h.compare(s.SnapshotID)
			h.countDeletes(s.SnapshotID, kinds)
			snapshots++
		}
	}
	check(os.RemoveAll(dir)) // after a failure, the tables stay
	fmt.Printf("%d snapshots of %d tables agree; the deletes that applied to their files: %v\n", snapshots, *seeds, kinds)
	if len(kinds) < 3 {
		log.Fatal("some kind of delete was never written")
	}
}

type history struct {
	*rand.Rand
	table  *table.Table
	schema *arrow.Schema
}

func newHistory(warehouse *hadoop.Catalog, seed uint64) *history {
	schema := ice.NewSchema(0,
		ice.NestedField{ID: 1, Name: "id", Type: ice.PrimitiveTypes.Int64},
		ice.NestedField{ID: 2, Name: "kind", Type: ice.PrimitiveTypes.String},
		ice.NestedField{ID: 3, Name: "n", Type: ice.PrimitiveTypes.Int32})
	specs := []ice.PartitionSpec{
		ice.NewPartitionSpec(),
		ice.NewPartitionSpec(ice.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "kind", Transform: ice.IdentityTransform{}}),
		ice.NewPartitionSpec(ice.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "bucket", Transform: ice.BucketTransform{NumBuckets: 4}}),
	}
	created := must(warehouse.CreateTable(ctx, table.Identifier{"db", fmt.Sprint("t", seed)}, schema,
		catalog.WithPartitionSpec(&specs[seed/2%3]),
		catalog.WithProperties(ice.Properties{
			"format-version":              strconv.FormatUint(2+seed%2, 10),
			table.WriteDeleteModeKey:      table.WriteModeMergeOnRead,
			table.ParquetRowGroupLimitKey: "300",
		})))
	h := &history{rand.New(rand.NewPCG(seed, 0)), created, must(table.SchemaToArrowSchema(schema, nil, true, false))}
	h.add(1000)
	return h
}

func (h *history) step() {
	switch h.IntN(6) {
	case 0:
		h.add(1 + h.IntN(1000))
	case 1:
		tx, batch := h.table.NewTransaction(), h.rows(1+h.IntN(100))
		check(tx.CommitEqualityDeletes(ctx, []int{1, 2, 3}, func(yield func(arrow.RecordBatch, error) bool) { yield(batch, nil) }, nil))
		h.table = must(tx.Commit(ctx))
	case 2:
		h.table = must(h.table.Delete(ctx, ice.EqualTo(ice.Reference("n"), h.Int32N(5)), nil))
	default:
		from := h.Int64N(mostID)
		h.table = must(h.table.Delete(ctx, ice.NewAnd(ice.GreaterThan(ice.Reference("id"), from), ice.LessThan(ice.Reference("id"), from+h.Int64N(400))), nil))
	}
}

func (h *history) rows(n int) arrow.RecordBatch {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf(`{"id": %d, "kind": %s, "n": %d}`, h.IntN(mostID), []string{`"a"`, `"b c"`, "null"}[h.IntN(3)], h.IntN(5))
	}
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, h.schema, strings.NewReader("["+strings.Join(rows, ",")+"]"))
	return must(batch, err)
}

func (h *history) add(n int) {
	h.table = must(h.table.Append(ctx, must(array.NewRecordReader(h.schema, []arrow.RecordBatch{h.rows(n)})), nil))
}

func (h *history) compare(snapshot int64) {
	id := h.Int64N(mostID)
	ours := must(iceberg.Open(ctx, h.table.Location(), &iceberg.Options{Version: &snapshot}))
	for text, filter := range map[string]ice.BooleanExpression{
		"true":                  ice.AlwaysTrue{},
		"kind IS NULL":          ice.IsNull(ice.Reference("kind")),
		fmt.Sprint("id = ", id): ice.EqualTo(ice.Reference("id"), id),
		fmt.Sprint("id > ", id): ice.GreaterThan(ice.Reference("id"), id),
	} {
		_, batches, err := h.table.Scan(table.WithSnapshotID(snapshot), table.WithRowFilter(filter)).ToArrowRecords(ctx)
		want := spell(must(batches, err))
		for _, noPushdown := range []bool{false, true} {
			s := scanner.New(ours, &scanner.Options{Filter: expr.MustParse(text), NoPushdown: noPushdown})
			got, count := spell(s.Batches(ctx)), must(s.Count(ctx))
			if !slices.Equal(got, want) || count != int64(len(want)) {
				log.Fatalf("%s at %d, where %s, with NoPushdown %v: dsscan reads %d rows and counts %d, and iceberg-go reads %d, or others",
					h.table.Location(), snapshot, text, noPushdown, len(got), count, len(want))
			}
		}
	}
}

func (h *history) countDeletes(snapshot int64, kinds map[string]int) {
	for _, task := range must(h.table.Scan(table.WithSnapshotID(snapshot)).PlanFiles(ctx)) {
		for kind, files := range map[string][]ice.DataFile{"positions": task.DeleteFiles, "values": task.EqualityDeleteFiles, "vectors": task.DeletionVectorFiles} {
			if len(files) > 0 {
				kinds[kind] += len(files)
			}
		}
	}
}

// spell returns the rows as text, sorted.
func spell(batches iter.Seq2[arrow.RecordBatch, error]) (rows []string) {
	for batch, err := range batches {
		for i := range int(must(batch, err).NumRows()) {
			rows = append(rows, batch.Column(0).ValueStr(i)+"|"+batch.Column(1).ValueStr(i)+"|"+batch.Column(2).ValueStr(i))
		}
	}
	slices.Sort(rows)
	return rows
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
