package parquet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/chunk"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// Findings is what verifying a row group came to.
type Findings struct {
	Pages, Checksums int64
	Faults           []error
}

// Verify takes one column at a time, so that a broken one does not hide the faults of the others.
func (f *File) Verify(ctx context.Context, group int) (found Findings) {
	handle, err := f.src.Open(ctx)
	if err != nil {
		return Findings{Faults: []error{err}}
	}
	defer handle.Close()
	g := f.newGroup(group, mem.Recycler)
	defer g.Release()
	g.File = handle
	for _, node := range f.schema.Columns {
		if ctx.Err() != nil {
			break
		}
		f.verifyColumn(ctx, g, group, node, &found)
	}
	return found
}

func (f *File) verifyColumn(ctx context.Context, g *chunk.Group, group int, node *schema.Node, found *Findings) {
	audits, readable := map[*schema.Node]*audit{}, true
	eachLeaf(node, node.Field.Name, func(leaf *schema.Node, name string) {
		a := &audit{judge: f.judgeOf(group, leaf.Leaf).AtItsWord(), of: leaf.Field, report: func(fault error) {
			found.Faults = append(found.Faults, f.locate(&format.Error{Column: name, Err: fault}, group))
		}}
		audits[leaf], readable = a, a.begin(g, found) && readable
	})
	if !readable || len(audits) == 0 {
		return
	}
	req := &format.Request{Schema: arrow.NewSchema([]arrow.Field{node.Field}, nil), BatchRows: 1 << 15, Allocator: mem.Recycler}
	_, err := f.Read(ctx, group, req, func(batch arrow.RecordBatch) error {
		return observe(node, batch.Column(0), nil, audits)
	})
	if err != nil {
		if _, located := errors.AsType[*format.Error](err); !located {
			err = f.locate(&format.Error{Column: node.Field.Name, Err: err}, group)
		}
		found.Faults = append(found.Faults, err)
		return
	}
	eachLeaf(node, "", func(leaf *schema.Node, _ string) { audits[leaf].end() })
}

// observe shows each leaf's audit its values. A row is null where any of the enclosing structs is.
func observe(node *schema.Node, arr arrow.Array, structs []arrow.Array, audits map[*schema.Node]*audit) error {
	if node.Constant != nil {
		return nil
	}
	switch arr := arr.(type) {
	case *array.Struct:
		if arr.NullN() > 0 {
			structs = append(slices.Clip(structs), arr)
		}
		for i, child := range node.Children {
			if err := observe(child, arr.Field(i), structs, audits); err != nil {
				return err
			}
		}
		return nil
	case array.ListLike:
		if arr.DataType().ID() == arrow.FIXED_SIZE_LIST && (arr.NullN() > 0 || structs != nil) {
			return nil // a null row has values too, which are not the file's
		}
		return observe(node.Children[0], arr.ListValues(), nil, audits)
	}
	if node.Leaf == nil {
		return fmt.Errorf("%w: verifying the type %s", format.ErrUnsupported, arr.DataType())
	}
	values, err := column.TryDecode(mem.Recycler, arr)
	if err != nil {
		return err
	}
	defer values.Release()
	isAbsent := func(row int) bool {
		return slices.ContainsFunc(structs, func(s arrow.Array) bool { return s.IsNull(row) })
	}
	for start, end := 0, 0; start < values.Len(); start = end {
		absent := isAbsent(start)
		for end = start + 1; end < values.Len() && isAbsent(end) == absent; {
			end++
		}
		audits[node].add(values, start, end, absent)
	}
	return nil
}
