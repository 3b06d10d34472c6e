package delta_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment/delta"
	"github.com/dsscan/dsscan/scanner"
)

// lake returns a file system with a table whose version 0 adds a file, and whose version 1 removes it.
func lake() afero.Fs {
	data, err := os.ReadFile("../../testdata/mini-dataset/subset=a/part-0.parquet")
	files := afero.NewMemMapFs()
	for name, content := range map[string]string{
		"part-0.parquet": string(data),
		"_delta_log/00000000000000000000.json": fmt.Sprintf(`{"protocol": {"minReaderVersion": 1}}
			{"metaData": {"schemaString": %q}}
			{"add": {"path": "part-0.parquet", "size": %d}}`, `{"type": "struct", "fields": [{"name": "id", "type": "integer"}]}`, len(data)),
		"_delta_log/00000000000000000001.json": `{"remove": {"path": "part-0.parquet"}}`,
	} {
		if err == nil {
			err = afero.WriteFile(files, "orders/"+name, []byte(content), 0o666)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
	return files
}

func ExampleOpen() {
	ctx, files := context.Background(), lake()
	for _, version := range []*int64{nil, new(int64(0))} {
		orders, err := delta.Open(ctx, "orders", &delta.Options{FS: files, Version: version})
		if err != nil {
			log.Fatal(err)
		}
		rows, err := scanner.Collect[struct{ ID int }](ctx, scanner.New(orders, &scanner.Options{Filter: expr.MustParse("id > 3")}))
		fmt.Println(orders.Version(), rows, err)
	}
	// Output:
	// 1 [] <nil>
	// 0 [{4} {5}] <nil>
}
