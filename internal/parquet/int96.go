package parquet

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

var _ drift.Adapter[format.File] = (*File)(nil)

// Adapt gives the file's INT96 columns the zone and the unit that a dataset has for them.
func (f *File) Adapt(dataset *arrow.Schema) format.File {
	adapted := f.schema.Adapt(dataset)
	if adapted == f.schema {
		return f
	}
	other := *f
	other.schema = adapted
	return &other
}

// CheckExact decodes the INT96 columns that a dataset has in microseconds, and fails at the first
// value that has nanoseconds.
func (f *File) CheckExact(ctx context.Context, dataset *arrow.Schema) error {
	if foreign.IsFromSpark(f.Schema().Metadata()) && strings.HasPrefix(f.footer.CreatedBy, "parquet-mr") {
		return nil // it has only microseconds
	}
	own, err := schema.New(f.footer) // the file's is shared, and this one is to change
	if err != nil {
		return err
	}
	exact := *f
	exact.schema = own.Adapt(dataset)
	var fields []arrow.Field
	spellings := column.SpellingsIn(dataset, own.Arrow)
	for _, column := range exact.schema.Columns {
		if !dataset.HasField(spellings.Of(column.Field.Name)) {
			continue
		}
		var leaves []*schema.Leaf
		eachLeaf(column, "", func(node *schema.Node, _ string) { leaves = append(leaves, node.Leaf) })
		for _, leaf := range leaves {
			leaf.Exact = leaf.Physical == meta.Int96 && leaf.Storage.(*arrow.TimestampType).Unit == arrow.Microsecond
		}
		if slices.ContainsFunc(leaves, func(leaf *schema.Leaf) bool { return leaf.Exact }) {
			fields = append(fields, column.Field)
		}
	}
	req := &format.Request{Schema: arrow.NewSchema(fields, nil), BatchRows: 1 << 15, Allocator: mem.Recycler}
	for group := 0; group < len(f.groups) && fields != nil && err == nil; group++ {
		_, err = exact.Read(ctx, group, req, func(arrow.RecordBatch) error { return nil })
	}
	return err
}
