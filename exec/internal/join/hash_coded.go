package join

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// codeWanted has the build side give as codes the text columns that the consumer wants so.
func (t *hashTable) codeWanted(ctx context.Context, wanted []string) {
	t.coded = make([]*codedColumn, t.rows.Schema.NumFields())
	t.translates = t.Pairs && t.Condition == nil && t.lookup != nil && t.isUnique() && !t.givesBuildRows() && !slices.Contains(t.encoded, true)
	some := false
	for i, field := range t.rows.Schema.Fields() {
		source := Source{t.Build, i}
		if !slices.Contains(t.Sources, source) {
			continue
		}
		if column.IsText(field.Type) && !slices.Contains(t.Reads, source) && t.onlyWanted(source, wanted) {
			t.coded[i] = newCodedColumn(&t.rows.Table, i, t.env.Budget, order.Workers(ctx, t.env.Threads))
		}
		if t.coded[i] != nil {
			t.gather[i] = t.coded[i].gather
		}
		some, t.translates = true, t.translates && t.coded[i] != nil
	}
	t.translates = t.translates && some
	for _, c := range t.coded {
		if c != nil && t.translates {
			c.byKey = t.lookup.Translate(c.codeAt)
			t.translates = c.byKey != nil
		}
	}
}

// errUnmatched sends a batch the long way, through its rows' places.
var errUnmatched = errors.New("a row has no code")

// translate joins a batch whose rows all match, when the build side gives nothing but codes.
func (t *hashTable) translate(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
	set := keys.Of(batch, t.inputs[t.probe].keys)
	return column.MapColumns(t.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		source := t.Sources[i]
		if source.Side == t.probe {
			batch.Column(source.Column).Retain()
			return t.encodedAs(t.Schema.Field(i).Type, batch.Column(source.Column), nil)
		}
		c := t.coded[source.Column]
		buf, codes := column.NewBuffer[uint32](t.env.Allocator, int(batch.NumRows()))
		defer buf.Release()
		if !c.byKey.Find(codes, set) {
			return nil, errUnmatched
		}
		return c.withCodes(len(codes), []*memory.Buffer{nil, buf}, 0), nil
	})
}
