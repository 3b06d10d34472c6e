package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/parquet/internal/meta"
	"github.com/dsscan/dsscan/format/parquet/internal/schema"
	"github.com/dsscan/dsscan/format/parquet/internal/stats"
	"github.com/dsscan/dsscan/internal/anatomy"
	"github.com/dsscan/dsscan/internal/cell"
)

var _ anatomy.File = (*file)(nil)

func (f *file) CreatedBy() string { return f.footer.CreatedBy }

func (f *file) Chunks(group int) []anatomy.Chunk {
	chunks := make([]anatomy.Chunk, 0, len(f.schema.Leaves))
	for _, column := range f.schema.Columns {
		eachLeaf(column, column.Field.Name, func(node *schema.Node, name string) {
			chunks = append(chunks, describeChunk(node, name, f.judgeOf(group, node.Leaf)))
		})
	}
	return chunks
}

// eachLeaf names the leaves as a user thinks of them, without the levels that Parquet puts in a list.
func eachLeaf(node *schema.Node, name string, visit func(node *schema.Node, name string)) {
	if node.Leaf != nil {
		visit(node, name)
	}
	for _, child := range node.Children {
		if node.IsStruct() {
			eachLeaf(child, name+"."+child.Field.Name, visit)
		} else {
			eachLeaf(child, name+"[]", visit)
		}
	}
}

func describeChunk(node *schema.Node, name string, judge stats.Column) anatomy.Chunk {
	c := judge.Stored
	described := anatomy.Chunk{Name: name, Type: cell.Plain(node.Field.Type), Metadata: node.Field.Metadata, TopLevel: node.Leaf.TopLevel, Nulls: -1}
	if c.Encrypted {
		described.Bytes, described.Compression = max(c.Bytes, 0), "encrypted"
		return described
	}
	facts := judge.Chunk()
	described.Bytes, described.UncompressedBytes = c.Bytes, c.UncompressedBytes
	described.Min, described.Max, described.Empty = facts.Min, facts.Max, facts.AllNull || c.Values == 0
	described.Compression, described.Encodings = c.Codec.Name(), valueEncodings(c)
	described.PageIndex, described.Bloom = c.ColumnIndex.Offset > 0, c.Bloom.Offset > 0
	switch {
	case node.Leaf.Max.Def == 0:
		described.Nulls = 0
	case described.Type.ID() == arrow.NULL:
		described.Nulls = c.Values
	case node.Leaf.Max.Rep > 0 && c.Stats.Nulls > 0: // the count takes in the empty lists
	case c.Stats.Nulls >= 0 && c.Stats.Nulls <= c.Values:
		described.Nulls = c.Stats.Nulls
	}
	return described
}

// valueEncodings leaves out of the footer's list what only encodes levels, or the dictionary itself.
func valueEncodings(c *meta.Chunk) (names []string) {
	for e := range meta.Encoding(32) {
		switch {
		case c.Encodings>>e&1 == 0, e == meta.BitPacked:
		case e == meta.RLE && (c.Type != meta.Boolean || c.Encodings>>meta.Plain&1 == 1):
		case e == meta.Plain && c.OnlyDictionary():
		case !slices.Contains(names, e.Name()):
			names = append(names, e.Name())
		}
	}
	return names
}
