package parquet_test

import (
	"bytes"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format/parquet"
)

func ExampleNewWriter() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "subscriber", Type: arrow.BinaryTypes.String}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"subscriber": "A013"}]`))
	if err != nil {
		log.Fatal(err)
	}
	defer batch.Release()

	var file bytes.Buffer
	w, err := parquet.NewWriter(&file, schema, &parquet.WriteOptions{Compression: parquet.Snappy, Bloom: []string{"subscriber"}})
	if err != nil {
		log.Fatal(err)
	}
	if err := w.Write(batch); err != nil {
		log.Fatal(err)
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(parquet.Format{}.Recognizes(file.Bytes()))
	// Output: true
}
