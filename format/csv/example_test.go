package csv_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
)

type inMemory struct{ *strings.Reader }

func (inMemory) Close() error { return nil }

// A spreadsheet's export becomes plain CSV. To query files, pass the Format to a dataset instead.
func Example() {
	const export = "Readings\n\nsite;day;m3\nKöln;31.03.2031;1.234,5\nOslo;01.03.2031;n/a\n"
	ctx := context.Background()
	src := format.Source{Path: "export.csv", Open: func(context.Context) (format.Handle, error) {
		return inMemory{strings.NewReader(export)}, nil
	}}
	file, err := csv.Format{}.Open(ctx, src, format.OpenOptions{Notify: func(n format.Notice) { fmt.Println(n) }})
	if err != nil {
		log.Fatal(err)
	}
	w, err := csv.NewWriter(os.Stdout, file.Schema(), nil)
	if err != nil {
		log.Fatal(err)
	}
	defer w.Close()
	for group := range file.RowGroups() {
		if _, err := file.Read(ctx, group, &format.Request{Schema: file.Schema()}, func(batch arrow.RecordBatch) error {
			return w.Write(batch)
		}); err != nil {
			log.Print(err)
		}
	}
	// Output:
	// export.csv: skipped 2 lines above the table, starting with "Readings"; csv.Format.SkipLines sets how many
	// site,day,m3
	// Köln,2031-03-31,1234.5
	// Oslo,2031-03-01,
}
