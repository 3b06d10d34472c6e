package join

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// A prober looks up each row of a stream in the side that is in memory.
type prober struct {
	*joiner
	build  int // the build side, which is in memory
	in     keyed
	lookup *keys.Lookup
	picker *order.Picker
	coded  []*codedColumn // by the result's column; nil unless it is given as codes
	taken  int64          // of the budget
}

// newProber returns nil where the keys must be merged.
func (j *joiner) newProber(ctx context.Context, build int, in keyed) *prober {
	side := j.sides[build]
	if !j.env.Unordered || j.AsOf != nil || j.Unmatched[build] || !j.Pairs && build == Left || side.Rows == 0 || !j.isSmall(build) {
		return nil
	}
	p := &prober{joiner: j, build: build, in: in, taken: side.Rows * keys.LookupBytesPerRow, coded: make([]*codedColumn, len(j.Sources))}
	if !j.env.Budget.TryTake(p.taken) {
		return nil
	}
	// Only a merge can count duplicates before it gives rows.
	workers := order.Workers(ctx, j.env.Threads)
	var err error
	if p.lookup, err = keys.NewLookup(keys.New(side.Table.Chunks, side.Keys), workers); err != nil || j.Pairs && p.lookup.MostRepeats() > blowUp {
		p.release()
		return nil
	}
	p.picker = j.newPicker(build, &side.Table)
	var passed []string
	for i, source := range j.Sources {
		field, own := j.Schema.Field(i), source[1-build]
		switch {
		case !slices.Contains(j.codes, field.Name) || column.Decoded(field.Type) != field.Type:
		case own == None && column.IsText(field.Type):
			p.coded[i] = newCodedColumn(&side.Table, source[build], j.env.Budget, workers)
			if p.coded[i] != nil {
				p.coded[i].byKey = p.lookup.Translate(p.coded[i].codeAt)
			}
		case own != None && !slices.ContainsFunc(j.Keys, func(key [2]int) bool { return key[1-build] == own }):
			passed = append(passed, in.Schema().Field(own).Name)
		}
	}
	in.Hint(flow.Hint{Codes: passed})
	return p
}

func (p *prober) release() {
	p.env.Budget.Give(p.taken)
	column.ReleaseAll(p.coded)
}

func (p *prober) stream() flow.Stream {
	return flow.Map(p.in, p.Schema, func(_ int, batch arrow.RecordBatch, emit flow.Emit) error {
		return order.InChunks(batch, func(part arrow.RecordBatch) error { return p.probe(part, emit) })
	}, nil)
}

func (p *prober) probe(batch arrow.RecordBatch, emit flow.Emit) error {
	n, set := int(batch.NumRows()), keys.Of(batch, p.in.keys)
	if n <= p.env.BatchRows && p.translates() {
		if joined, err := p.translate(batch, set); err == nil {
			defer joined.Release()
			return emit(joined)
		}
	}
	found := mem.Get[uint64](n)
	defer mem.Put(found)
	all := p.lookup.Find(found, set)
	keepMatched, keepUnmatched := p.Pairs || p.Matched, p.Unmatched[1-p.build]
	repeats := p.Pairs && p.lookup.MostRepeats() > 1
	if keepMatched && (all || keepUnmatched) && !repeats {
		return p.emitRows(batch, nil, found, emit)
	}
	if repeats {
		n *= p.lookup.MostRepeats()
	}
	rows, places := mem.Get[uint32](n), mem.Get[uint64](n)
	defer mem.Put(rows)
	defer mem.Put(places)
	keep, kept := [2]int{asCount(keepMatched), asCount(keepUnmatched)}, 0
	for row, place := range found {
		rows[kept], places[kept] = uint32(row), place
		kept += keep[place>>63] // only column.Nowhere has that bit
		for repeats {
			place = p.lookup.Next(place)
			if place == column.Nowhere {
				break
			}
			rows[kept], places[kept] = uint32(row), place
			kept++
		}
	}
	return p.emitRows(batch, rows[:kept], places[:kept], emit)
}

func asCount(b bool) int {
	if b {
		return 1
	}
	return 0
}

// restore takes over arr, and encodes it if the result's column i is encoded. A plain column stays
// as it came, perhaps as codes.
func (p *prober) restore(arr arrow.Array, err error, i int) (arrow.Array, error) {
	if t := p.Schema.Field(i).Type; column.Decoded(t) != t {
		return p.convert(arr, err, t)
	}
	return arr, err
}

// emitRows pairs rows of the batch with places of the build side. Nil rows are all of them, uncopied.
func (p *prober) emitRows(batch arrow.RecordBatch, rows []uint32, places []uint64, emit flow.Emit) error {
	build := func(start, end int) (arrow.RecordBatch, error) {
		return column.MapColumns(p.Schema, end-start, func(i int) (arr arrow.Array, err error) {
			own := p.Sources[i][1-p.build]
			switch {
			case p.coded[i] != nil:
				return p.coded[i].gather(p.env.Allocator, places[start:end])
			case own == None:
				arr, err = p.picker.Column(p.env.Allocator, p.Sources[i][p.build], order.Rows{Places: places[start:end]})
			case rows == nil:
				arr = array.NewSlice(batch.Column(own), int64(start), int64(end))
			default:
				arr, err = column.TryTake(p.env.Allocator, batch.Column(own), rows[start:end])
			}
			return p.restore(arr, err, i)
		})
	}
	cut := func(_, end int) int { return end }
	if p.Pairs && p.lookup.MostRepeats() > 1 {
		cut = column.Cutter(batch, rows, p.store.BatchBytes) // repeats can outgrow the batch
	}
	for start := 0; start < len(places); {
		end := cut(start, min(len(places), start+p.env.BatchRows))
		end = start + p.picker.Fit(places[start:end], p.store.BatchBytes)
		if err := column.EmitFitting(start, end, build, emit); err != nil {
			return err
		}
		start = end
	}
	return nil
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
