package fragment_test

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/scanner"
)

// A catalog knows its files and their keys, as a database of files would, and so lists no directory.
type catalog struct{ listing fragment.Listing }

func (c *catalog) Schema(context.Context) (*arrow.Schema, error) { return c.listing.Schema, nil }

func (c *catalog) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &c.listing, nil
}

func (c *catalog) add(path string, year int64) {
	source := format.Source{Path: path, Open: func(context.Context) (format.Handle, error) {
		content, err := os.ReadFile(path)
		return handle{bytes.NewReader(content)}, err
	}}
	c.listing.Fragments = append(c.listing.Fragments, &fragment.Fragment{
		Path: path,
		Keys: map[string]any{"year": year},
		Open: func(ctx context.Context) (format.File, error) {
			return parquet.Format{}.Open(ctx, source, format.OpenOptions{})
		},
	})
}

type handle struct{ *bytes.Reader }

func (handle) Close() error { return nil }

// A dataset of your own need not look at the filter: the scanner opens no fragment whose keys rule it out.
func ExampleDataset() {
	ds := &catalog{fragment.Listing{Keys: []string{"year"}, Schema: arrow.NewSchema([]arrow.Field{
		{Name: "id", Type: arrow.PrimitiveTypes.Int32},
		{Name: "year", Type: arrow.PrimitiveTypes.Int64},
	}, nil)}}
	ds.add("lost.parquet", 2030)
	ds.add("../testdata/mini-dataset/subset=a/part-0.parquet", 2031)

	s := scanner.New(ds, &scanner.Options{Filter: expr.MustParse("year = 2031 AND id > 3")})
	fmt.Println(scanner.Collect[struct{ ID, Year int }](context.Background(), s))
	// Output: [{4 2031} {5 2031}] <nil>
}
