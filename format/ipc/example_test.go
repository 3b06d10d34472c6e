package ipc_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format/ipc"
)

func ExampleNewWriter() {
	schema := arrow.NewSchema([]arrow.Field{{Name: "m3", Type: arrow.PrimitiveTypes.Float64, Nullable: true}}, nil)
	batch, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(`[{"m3": 1.5}, {"m3": null}]`))
	if err != nil {
		log.Fatal(err)
	}
	var file bytes.Buffer
	w, err := ipc.NewWriter(&file, schema, &ipc.WriteOptions{File: true, Compression: ipc.Zstd})
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(w.Write(batch), w.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(ipc.Format{}.Recognizes(file.Bytes()))
	// Output: true
}
