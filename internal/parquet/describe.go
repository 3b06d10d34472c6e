package parquet

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
	"github.com/dsscan/dsscan/internal/parquet/stats"
)

// A Chunk is one stored column of one row group.
type Chunk struct {
	Name     string         // with the names of the structs and lists around it, as a.b[]
	Type     arrow.DataType // never nested
	Metadata arrow.Metadata // of its field
	TopLevel bool

	Bytes, UncompressedBytes int64
	Nulls                    int64 // -1 if unknown
	Min, Max                 any   // as in expr.Facts; nil if unknown, or not to be trusted
	Empty                    bool  // it is known to hold only nulls, or no rows

	Compression      string
	Encodings        []string
	PageIndex, Bloom bool
}

// CreatedBy names the program that wrote the file.
func (f *File) CreatedBy() string { return f.footer.CreatedBy }

// KeyValues returns the footer's own metadata, as it is stored.
func (f *File) KeyValues() (keys, values []string) { return meta.DecodeKeyValues(f.footer.KeyValues) }

// Chunks describes each stored column of a row group, from the footer alone.
func (f *File) Chunks(group int) []Chunk {
	chunks := make([]Chunk, 0, len(f.schema.Leaves))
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

func describeChunk(node *schema.Node, name string, judge stats.Column) Chunk {
	c := judge.Stored
	described := Chunk{Name: name, Type: cell.Plain(node.Field.Type), Metadata: node.Field.Metadata, TopLevel: node.Leaf.TopLevel, Nulls: -1}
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
