package scanner_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/testing/model"
	"github.com/dsscan/dsscan/scanner"
)

// listed is a dataset such as a user might write.
type listed struct{ listing fragment.Listing }

func (l *listed) Schema(context.Context) (*arrow.Schema, error) { return l.listing.Schema, nil }

func (l *listed) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return &l.listing, nil
}

func oneFragment(fields string, keys map[string]any, file format.File) fragment.Dataset {
	open := func(context.Context) (format.File, error) { return file, nil }
	return &listed{fragment.Listing{Schema: table(fields).Schema, Fragments: []*fragment.Fragment{{Path: "mine", Keys: keys, Open: open}}}}
}

// A heedlessFile gives its rows whatever the request.
type heedlessFile struct{ claimed, given *model.Table }

func (f heedlessFile) Schema() *arrow.Schema      { return f.claimed.Schema }
func (heedlessFile) RowGroups() []format.RowGroup { return []format.RowGroup{{Rows: -1}} }

func (f heedlessFile) Read(_ context.Context, _ int, req *format.Request, emit func(arrow.RecordBatch) error) (format.Counts, error) {
	batch := f.given.Batch(req.Allocator)
	defer batch.Release()
	return format.Counts{Rows: batch.NumRows()}, emit(batch)
}

func TestFileThatGivesOtherColumnsIsAnError(t *testing.T) {
	const fields = "a:int64, b:int64"
	rows := table(fields, model.Row{1, 2})
	expect(t, scanner.New(oneFragment(fields, nil, heedlessFile{rows, rows}), nil), rows)
	for wanted, given := range map[string]*model.Table{"b": rows, "b, a": rows, "a, b": table("a:int64, b:string", model.Row{1, "x"})} {
		s := scanner.New(oneFragment(fields, nil, heedlessFile{rows, given}), &scanner.Options{Columns: columns(wanted), Allocator: watched(t)})
		_, err := model.Collect(s.Batches(ctx))
		mentions(t, err, "mine", "was asked for", "b: int64")
	}
}

func TestKeyOfAnotherGoTypeIsAnError(t *testing.T) {
	rows := table("a:int64", model.Row{1})
	for _, c := range []struct {
		field        string
		right, wrong any
	}{
		{"k:int32", int64(7), 7}, {"k:float64", 7.0, int64(7)}, {"k:int64", int64(7), "7"},
		{"k:uint8", uint64(7), int64(7)}, {"k:date", int64(7), time.Now()}, {"k:string", "7", []byte("7")},
	} {
		count := func(value any) (int64, error) {
			ds := oneFragment("a:int64, "+c.field, map[string]any{"k": value}, heedlessFile{rows, rows})
			return scanner.New(ds, &scanner.Options{Filter: where("k IS NOT NULL AND a = 1")}).Count(ctx)
		}
		equal(t, c.field, must(count(c.right)), 1)
		_, err := count(c.wrong)
		mentions(t, err, "mine", `"k"`, fmt.Sprintf("Go type %T", c.wrong))
	}
}
