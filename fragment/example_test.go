package fragment_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

// Rows that are still in memory are queried together with those on disk.
func ExampleUnion() {
	ctx := context.Background()
	onDisk, err := hive.Open(ctx, "../testdata/mini-dataset", nil)
	if err != nil {
		log.Fatal(err)
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"id": 16}, {"id": 17}]`))
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Release()
	inMemory := fragment.FromBatches(schema, batch)
	defer inMemory.Release()

	s := scanner.New(fragment.Union(onDisk, inMemory), &scanner.Options{
		Filter:  expr.Col("id").Gt(13),
		Columns: expr.Cols("id", "subset"),
	})
	for batch, err := range s.Batches(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(batch.Column(0), batch.Column(1))
	}
	// Output:
	// [14 15] ["c" "c"]
	// [16 17] [(null) (null)]
}

func ExampleFromRows() {
	type Tariff struct {
		Region string
		Cents  int
	}
	ds, err := fragment.FromRows([]Tariff{{"north", 120}, {"south", 95}})
	if err != nil {
		log.Fatal(err)
	}
	cheap := scanner.New(ds, &scanner.Options{Filter: expr.Col("cents").Lt(100)})
	fmt.Println(scanner.Collect[Tariff](context.Background(), cheap))
	// Output: [{south 95}] <nil>
}
