package join

import (
	"errors"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A codedColumn is a column of the build side with one dictionary, so that a consumer that groups
// by it never sees its text row by row.
type codedColumn struct {
	whole  arrow.Array
	chunks []arrow.ArrayData // of whole's codes
	codes  column.Gatherer
	byKey  *keys.Translation // may be nil
}

// encode returns nil if the column is too large.
func (p *prober) encode(i int) *codedColumn {
	t := &p.sides[p.build].Table
	chunks, bytes := make([]arrow.Array, len(t.Chunks)), int64(0)
	for c, chunk := range t.Chunks {
		chunks[c] = chunk.Column(i)
		bytes += column.ArrayBytes(chunks[c])
	}
	bytes = 3*bytes + t.Rows*keys.LookupBytesPerRow // copies, and the tables that find codes
	if t.Rows > fewRows || !p.env.Budget.TryTake(bytes) {
		return nil
	}
	p.taken += bytes
	plain, err := column.Concat(mem.Recycler, chunks)
	whole, err := p.convert(plain, err, &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t.Schema.Field(i).Type})
	if err != nil {
		return nil
	}
	codes, start := make([]arrow.ArrayData, len(chunks)), int64(0)
	all, starts := column.Values[int32](whole), make([]int, len(chunks))
	for c, chunk := range chunks {
		starts[c] = int(start)
		codes[c] = array.NewSliceData(whole.(*array.Dictionary).Indices().Data(), start, start+int64(chunk.Len()))
		start += int64(chunk.Len())
	}
	byKey := p.lookup.Translate(func(place uint64) uint32 {
		chunk, row := codes[place>>column.ChunkShift], int(place%column.ChunkRows)
		if !column.Validity(chunk).Has(row) {
			return keys.NoNumber
		}
		return uint32(all[starts[place>>column.ChunkShift]+row])
	})
	return &codedColumn{whole, codes, column.NewGatherer(arrow.PrimitiveTypes.Int32, codes), byKey}
}

func (c *codedColumn) release() {
	c.whole.Release()
	for _, chunk := range c.chunks {
		chunk.Release()
	}
}

func (c *codedColumn) gather(env *flow.Env, places []uint64) (arrow.Array, error) {
	codes, err := c.codes(env.Allocator, places)
	if err != nil {
		return nil, err
	}
	defer codes.Release()
	return c.withCodes(codes.Len(), codes.Data().Buffers(), codes.NullN()), nil
}

func (c *codedColumn) withCodes(rows int, buffers []*memory.Buffer, nulls int) arrow.Array {
	dictionary := c.whole.Data().Dictionary().(*array.Data)
	data := array.NewDataWithDictionary(c.whole.DataType(), rows, buffers, nulls, 0, dictionary)
	defer data.Release()
	return array.MakeFromData(data)
}

// errUnmatched sends a batch the long way, through its rows' places.
var errUnmatched = errors.New("a row has no code")

// translate joins a batch whose rows all match, when the build side gives nothing but codes.
func (p *prober) translate(batch arrow.RecordBatch, set *keys.Set) (arrow.RecordBatch, error) {
	return column.MapColumns(p.Schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		c := p.coded[i]
		if c == nil {
			arr := batch.Column(p.Sources[i][1-p.build])
			arr.Retain()
			return p.restore(arr, nil, i)
		}
		buf, codes := column.NewBuffer[uint32](p.env.Allocator, int(batch.NumRows()))
		defer buf.Release()
		if !c.byKey.Find(codes, set) {
			return nil, errUnmatched
		}
		return c.withCodes(len(codes), []*memory.Buffer{nil, buf}, 0), nil
	})
}

// translates reports whether translate suits the join.
func (p *prober) translates() (some bool) {
	for i, c := range p.coded {
		if c == nil && p.Sources[i][1-p.build] == None || c != nil && c.byKey == nil {
			return false
		}
		some = some || c != nil
	}
	return some
}
