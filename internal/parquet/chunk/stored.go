package chunk

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// Stored collects the selected rows of one leaf as the file has them, whatever they mean.
type Stored struct{ cursor *levelCursor }

// Stored returns a reader of the leaf.
func (g *Group) Stored(leaf *schema.Leaf) Stored {
	bare := schema.Leaf{Index: leaf.Index, Name: leaf.Name, Max: leaf.Max, Physical: leaf.Physical, Width: leaf.Width}
	switch leaf.Physical {
	case meta.Boolean:
		bare.Storage = arrow.FixedWidthTypes.Boolean
	case meta.ByteArray:
		bare.Storage = arrow.BinaryTypes.Binary
	case meta.Int96:
		bare.Physical = meta.FixedLenByteArray
		fallthrough
	default:
		bare.Storage = &arrow.FixedSizeBinaryType{ByteWidth: leaf.Width}
	}
	return Stored{g.newLevelCursor(&bare)}
}

// Fit is [Column.Fit].
func (s Stored) Fit(sel Selection) (int, error) {
	rows, err := s.cursor.fit(sel)
	return rows, inColumn(s.cursor.leaf, err)
}

// Read returns the levels of some rows, and their values that are not null.
func (s Stored) Read(sel Selection) ([]schema.Levels, arrow.Array, error) {
	c := s.cursor
	c.kept.reset()
	c.out.expected = sel.N
	if err := c.append(sel); err != nil {
		return nil, nil, inColumn(c.leaf, err)
	}
	defer c.out.reset()
	values, err := c.out.finish(nil, c.out.n, c.out.storage, false)
	return c.kept.levels(), values, inColumn(c.leaf, err)
}

// Dictionary returns the entries of a dictionary of byte arrays, if the rows so far have used one.
func (s Stored) Dictionary() (entries []string) {
	if d := s.cursor.dict; d != nil {
		for _, span := range d.Spans {
			entries = append(entries, string(d.Data[span.Start:][:span.Len]))
		}
	}
	return entries
}
