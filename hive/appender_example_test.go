package hive_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/scanner"
)

func ExampleAppender() {
	type Click struct {
		Site string `parquet:"site"`
		Page string `parquet:"page"`
	}
	type TimedClick struct { // the program's next release
		Click
		Millis *int64 `parquet:"millis"`
	}
	ctx, files := context.Background(), afero.NewMemMapFs()
	clicks, err := hive.NewAppender(ctx, "/clicks", &hive.AppenderOptions{
		WriteOptions: hive.WriteOptions{FS: files, PartitionBy: []string{"site"}, Evolve: true},
		CommitAfter:  10 * time.Second,
		OnCommit: func(_ hive.WriteResult, err error) {
			if err != nil {
				log.Print(err) // the rows stay, and are tried again
			}
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := clicks.Add(ctx, Click{"shop", "/"}, TimedClick{Click{"shop", "/cart"}, new(int64(85))}); err != nil {
		log.Fatal(err)
	}
	if err := clicks.Close(); err != nil {
		log.Fatal(err)
	}

	ds, err := hive.Open(ctx, "/clicks", &hive.Options{FS: files})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(scanner.Collect[map[string]any](ctx, scanner.New(ds, nil)))
	// Output:
	// [map[millis:<nil> page:/ site:shop] map[millis:85 page:/cart site:shop]] <nil>
}
