package encode

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	pq "github.com/parquet-go/parquet-go/format"

	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// Entries are some rows of a leaf as a file stores them: levels, and the values that are not null.
type Entries struct {
	Levels []schema.Levels
	Values arrow.Array
}

// SchemaLike returns the schema of an existing file, which a new one then has byte for byte.
func SchemaLike(footer *meta.Footer, leaves []*schema.Leaf) (*Schema, error) {
	elements, err := meta.DecodeSchema(footer.Schema)
	if err != nil {
		return nil, err
	}
	s := &Schema{encoded: footer.Schema}
	var walk func(path []string)
	walk = func(path []string) {
		e := elements[0]
		elements, path = elements[1:], append(slices.Clip(path), e.Name)
		if e.Children <= 0 && e.Type >= 0 && len(path) > 1 {
			leaf := leaves[len(s.Leaves)]
			s.Leaves = append(s.Leaves, &Leaf{
				Name: leaf.Name, path: path[1:], maxDef: leaf.Max.Def, maxRep: leaf.Max.Rep,
				physical: pq.Type(leaf.Physical), width: leaf.Width, order: orderOf(leaf),
			})
		}
		for range e.Children {
			walk(path)
		}
	}
	walk(nil)
	return s, nil
}

func orderOf(leaf *schema.Leaf) order {
	kind, physical := leaf.Logical.Kind, leaf.Physical
	switch {
	case physical == meta.Float || physical == meta.Double || leaf.Storage.ID() == arrow.FLOAT16:
		return floating
	case physical == meta.Boolean || arrow.IsUnsignedInteger(leaf.Storage.ID()):
		return unsigned
	case physical == meta.Int32 || physical == meta.Int64:
		return signed
	case physical == meta.Int96:
	case kind == meta.Decimal && physical == meta.FixedLenByteArray:
		return twosComplement
	case kind == meta.String || kind == meta.Enum || kind == meta.JSON:
		return utf8Bytewise
	case kind == meta.NoKind || kind == meta.BSON || kind == meta.UUID:
		return bytewise
	}
	return undefined
}

// Groups returns the number of row groups so far.
func (f *File) Groups() int { return len(f.groups) }

// SortedLike says of the row groups from the given one on that they are sorted as a stored one is.
func (f *File) SortedLike(from int, stored *meta.RowGroup) {
	const firstFieldIsList, stop = 0x19, 0
	var decoded struct {
		Columns []pq.SortingColumn `thrift:"1"`
	}
	if stored.Sorting == nil || thrift.Unmarshal(new(thrift.CompactProtocol), slices.Concat([]byte{firstFieldIsList}, stored.Sorting, []byte{stop}), &decoded) != nil {
		return
	}
	for i := from; i < len(f.groups); i++ {
		f.groups[i].Sorting = decoded.Columns
	}
}

// A Model is the chunk that a new one is to be like.
type Model struct {
	*meta.Chunk
	// Categorical says that readers need a dictionary, however large.
	Categorical bool
	// Ranks, if set, gives the place of each value in a dictionary whose order has a meaning.
	Ranks map[string]int
}

// CodecLike returns the nearest codec that can be written.
func CodecLike(stored meta.Codec) pq.CompressionCodec {
	switch stored {
	case meta.LZO, meta.LZ4:
		return pq.Lz4Raw
	}
	return pq.CompressionCodec(stored)
}

// Recode encodes at least one row of a leaf from [SchemaLike], with the codec, the encoding and
// the bloom filter of the model. Its statistics and its dictionary are of those rows alone.
func Recode(leaf *Leaf, pieces []Entries, model Model, pageRows int) (*Chunk, error) {
	own, uses := *leaf, func(e meta.Encoding) bool { return model.Encodings>>e&1 != 0 }
	own.ranks, own.categorical = model.Ranks, model.Categorical && leaf.physical == pq.ByteArray
	if uses(meta.DeltaBinaryPacked) || uses(meta.DeltaByteArray) || uses(meta.DeltaLengthByteArray) {
		own.storage.Encoding = "delta"
	} else if uses(meta.ByteStreamSplit) {
		own.storage.Encoding = "split"
	}
	if own.chooseEncoding() != nil { // the footer names one that does not suit the type
		own.encoding = pq.Plain
	}
	opts := Options{
		Codec: Codec{ID: CodecLike(model.Codec)}, PageRows: pageRows, Bloom: model.Bloom.Offset > 0,
		Dictionary: own.encoding == pq.Plain || model.HasDictionary(),
	}

	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	chunk := new(Chunk)
	err := e.load(&own, pieces)
	if err == nil {
		err = e.encodeColumn(chunk, &own, opts)
	}
	if err != nil {
		chunk.Release()
		return nil, fmt.Errorf("column %q: %w", leaf.Name, err)
	}
	return chunk, nil
}

func (c *column) load(leaf *Leaf, pieces []Entries) error {
	c.def, c.rep = c.def[:0], c.rep[:0]
	c.values.reset(leaf.width)
	for _, piece := range pieces {
		var def, rep []uint8
		c.def, def = extend(c.def, len(piece.Levels))
		for i, levels := range piece.Levels {
			def[i] = levels.Def
		}
		if leaf.maxRep > 0 {
			c.rep, rep = extend(c.rep, len(piece.Levels))
			for i, levels := range piece.Levels {
				rep[i] = levels.Rep
			}
		}
		if piece.Values.Len() == 0 {
			continue
		}
		if err := c.values.append(leaf, piece.Values.Data(), nil); err != nil {
			return err
		}
	}
	return nil
}

// sortBy puts the entries in the order of their ranks.
func (d *dictionary) sortBy(ranks map[string]int) {
	old, order, renumbered := d.entries, make([]int, d.entries.n), make([]uint32, d.entries.n)
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(ranks[string(old.at(a))], ranks[string(old.at(b))]) })
	d.entries = values{n: old.n, starts: []int{0}}
	for code, from := range order {
		d.entries.appendBytes(old.at(from))
		renumbered[from] = uint32(code)
	}
	for i, code := range d.codes {
		d.codes[i] = renumbered[code]
	}
}
