package window

import (
	"bytes"
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
)

// Best asks for the first Count rows of each partition and, with Ties, those that tie with the last of them.
type Best struct {
	PartitionBy []string       `json:",omitempty"`
	OrderBy     []flow.SortKey `json:",omitempty"`
	Count       int
	Ties        bool `json:",omitempty"`
}

// Sift drops most of the other rows, and keeps the order. Each worker remembers, for each partition, the best leads so far:
// a lead is the first 64 bits of a row's key. Where nearly every row has a partition of its own, it lets them pass.
func (b Best) Sift(env *flow.Env, in flow.Stream) flow.Stream {
	return flow.Deferred(in.Schema(), func(ctx context.Context, run func(flow.Stream) error) error {
		half := *env
		half.Budget = mem.NewBudget(env.Budget.Limit() / 2)
		out, hashers := newHeld(&half, in.Schema()), newHashers(env.Threads, in.Schema(), b.PartitionBy)
		defer out.Close()
		defer hashers.close()
		sifters := make([]sifter, env.Threads)
		for i := range sifters {
			sifters[i] = sifter{Best: b, ctx: ctx, env: env, schema: in.Schema(), hasher: &hashers[i], out: out, room: half.Budget.Limit() / int64(env.Threads)}
			sifters[i].direct = rowkey.NewDirect(hashers[i].encoder.Format, int(sifters[i].room/4))
			defer sifters[i].direct.Free()
			defer sifters[i].free()
		}
		in.Hint(flow.Hint{Codes: slices.DeleteFunc(slices.Clone(b.PartitionBy), func(name string) bool {
			return !column.IsText(in.Schema().Field(in.Schema().FieldIndices(name)[0]).Type)
		})})
		err := in.Each(ctx, func(worker int, at flow.Position, batch arrow.RecordBatch) error {
			return order.InChunks(batch, func(chunk arrow.RecordBatch) error { return attempt(func() { sifters[worker].add(at, chunk) }) })
		})
		if err == nil {
			err = flow.Parallel(ctx, env.Threads, len(sifters), func(_ context.Context, _, i int) error { return attempt(sifters[i].flush) })
		}
		if err != nil {
			return err
		}
		return run(out.stream(env))
	})
}

type sifter struct {
	Best
	ctx    context.Context
	env    *flow.Env
	schema *arrow.Schema
	hasher *hasher
	out    *held
	room   int64

	table      rowkey.Table
	direct     *rowkey.Direct
	heaps      []uint64 // Count leads for each group, the worst first
	candidates []candidates
	picks      []uint32
	rows       int // of the candidates
	bytes      int64
	kept       int // their rows after the last review
	seen       int // rows since the table was empty
	bypass     int // rows that are still to pass unseen
}

// Candidates are the rows of one batch that may be among the best.
type candidates struct {
	at     flow.Position
	batch  arrow.RecordBatch
	groups []uint32
	leads  []uint64
}

func (s *sifter) add(at flow.Position, batch arrow.RecordBatch) {
	n := int(batch.NumRows())
	if s.bypass > 0 {
		s.bypass -= n
		s.pass(at, batch)
		return
	}
	c := candidates{at, batch, mem.Get[uint32](n), mem.Get[uint64](n)}
	defer mem.Put(c.groups)
	defer mem.Put(c.leads)
	check(s.hasher.number(c.groups, batch, &s.table, s.direct))
	leads := (s.table.Len() + 1) * s.Count
	if 8*int64(leads) > s.room {
		s.flush()
		s.pass(at, batch)
		return
	}
	known := len(s.heaps)
	s.heaps = rowkey.Grow(s.heaps, leads)
	for i := known; i < leads; i++ {
		s.heaps[i] = math.MaxUint64
	}
	s.findLeads(c)
	s.seen += n
	s.hold(c, s.mayWin(c, s.learn(c)))
	if s.rows > 2*s.kept+column.ChunkRows || s.used() > s.room {
		s.review()
		if s.used() > s.room/4*3 || len(s.candidates) >= keys.MaxChunks/2 || s.table.Len() > rowkey.MostGroups/2 || s.hopeless() {
			s.flush()
		}
	}
}

// pass lets all of a batch through.
func (s *sifter) pass(at flow.Position, batch arrow.RecordBatch) {
	batch = s.withoutCodes(batch)
	defer batch.Release()
	check(s.out.keep(at, batch))
}

// withoutCodes returns a batch in the types of the schema, to be released.
func (s *sifter) withoutCodes(batch arrow.RecordBatch) arrow.RecordBatch {
	return must(column.MapColumns(s.schema, int(batch.NumRows()), func(i int) (arrow.Array, error) {
		return column.Convert(s.env.Allocator, batch.Column(i), s.schema.Field(i).Type)
	}))
}

func (s *sifter) used() int64 { return s.bytes + int64(s.table.Bytes()+8*len(s.heaps)) }

// hopeless reports whether so few keys have come twice that there must be more than a table holds.
// Among r rows drawn from k keys, about r²/2k are repeats.
func (s *sifter) hopeless() bool {
	rows := float64(s.seen)
	return s.table.Len() > column.ChunkRows && rows*rows > 2*(rows-float64(s.table.Len()))*rowkey.MostGroups/2
}

func (s *sifter) findLeads(c candidates) {
	if len(s.OrderBy) == 0 {
		for i := range c.leads {
			c.leads[i] = uint64(s.seen + i)
		}
		return
	}
	columns, by := s.orderKeys(c.batch, 1)
	defer column.ReleaseAll(columns)
	keys.NewFromColumns([][]arrow.ArrayData{columns}, by).Leads(c.leads)
}

// orderKeys returns the first n keys of the order, and their columns without dictionaries, to be released.
func (s *sifter) orderKeys(batch arrow.RecordBatch, n int) (columns []arrow.ArrayData, by []keys.Key) {
	for _, key := range s.OrderBy[:n] {
		values, err := column.TryDecode(mem.Recycler, batch.Column(batch.Schema().FieldIndices(key.Column)[0]))
		if err != nil {
			column.ReleaseAll(columns)
			check(err)
		}
		values.Data().Retain()
		columns, by = append(columns, values.Data()), append(by, keys.Key{Descending: key.Descending, NullsFirst: key.NullsFirst})
		values.Release()
	}
	return columns, by
}

// learn puts each lead in its group's heap, in place of a worse one. It returns the rows that had a chance.
func (s *sifter) learn(c candidates) []uint32 {
	rows := s.mayWin(c, s.allRows(c))
	for _, row := range rows {
		heap, lead := s.heaps[int(c.groups[row])*s.Count:][:s.Count], c.leads[row]
		if lead >= heap[0] {
			continue
		}
		at := 0
		for child := 1; child < len(heap); at, child = child, 2*child+1 {
			if child+1 < len(heap) && heap[child+1] > heap[child] {
				child++
			}
			if heap[child] <= lead {
				break
			}
			heap[at] = heap[child]
		}
		heap[at] = lead
	}
	return rows
}

// allRows returns the numbers of some candidates, which are valid until the next call.
func (s *sifter) allRows(c candidates) []uint32 {
	s.picks = rowkey.Sized(s.picks, len(c.leads))
	for i := range s.picks {
		s.picks[i] = uint32(i)
	}
	return s.picks
}

// mayWin keeps the rows whose leads are no worse than all of their group's best.
func (s *sifter) mayWin(c candidates, rows []uint32) []uint32 {
	bounds, heaps, count := mem.Get[uint64](len(rows)), s.heaps, s.Count
	defer mem.Put(bounds)
	for i, row := range rows { // in a loop of their own, the cache misses overlap
		bounds[i] = heaps[int(c.groups[row])*count]
	}
	var kept uint64
	for i, row := range rows {
		_, worse := bits.Sub64(bounds[i], c.leads[row], 0)
		rows[kept] = row
		kept += 1 - worse
	}
	return rows[:kept]
}

// hold copies some of the rows to the candidates.
func (s *sifter) hold(c candidates, rows []uint32) {
	if len(rows) == 0 {
		return
	}
	taken := column.TakeBatch(s.env.Allocator, c.batch, rows)
	defer taken.Release()
	kept := candidates{c.at, s.withoutCodes(taken), make([]uint32, len(rows)), make([]uint64, len(rows))}
	kernel.Gather(kept.groups, c.groups, rows)
	kernel.Gather(kept.leads, c.leads, rows)
	const perRow, perColumn = 4 + 8, 400
	s.candidates, s.rows = append(s.candidates, kept), s.rows+len(rows)
	s.bytes += column.Bytes(kept.batch) + perRow*int64(len(rows)) + perColumn*kept.batch.NumCols()
}

// review drops the candidates that later rows have beaten. If leads tie too often to tell, it sorts them by their whole keys.
func (s *sifter) review() {
	s.keepOnly(func(_ int, c candidates) []uint32 { return s.mayWin(c, s.allRows(c)) })
	if s.rows > 2*s.Count*s.table.Len() {
		winners := s.winners()
		s.keepOnly(func(i int, _ candidates) []uint32 { return winners[i] })
	}
	s.kept = s.rows
}

func (s *sifter) keepOnly(rowsOf func(i int, c candidates) []uint32) {
	old := s.candidates
	s.candidates, s.rows, s.bytes = nil, 0, 0
	for i, c := range old {
		s.hold(c, rowsOf(i, c))
		c.batch.Release()
	}
}

// winners returns, for each of the candidates, its rows that are the best so far.
func (s *sifter) winners() [][]uint32 {
	var chunks [][]arrow.ArrayData
	var by []keys.Key
	for _, c := range s.candidates {
		columns, orderBy := s.orderKeys(c.batch, len(s.OrderBy))
		defer column.ReleaseAll(columns)
		groups := numbers(mem.Recycler, arrow.PrimitiveTypes.Uint32, len(c.groups), nil, func(dst []uint32) { copy(dst, c.groups) })
		defer groups.Release()
		chunks, by = append(chunks, append([]arrow.ArrayData{groups.Data()}, columns...)), append([]keys.Key{{}}, orderBy...)
	}
	set := keys.NewFromColumns(chunks, by)
	sorted := must(set.Sort(order.Workers(s.ctx, 1)))
	defer sorted.Release()
	winners := make([][]uint32, len(chunks))
	var group, count int
	var last, key []byte
	for _, word := range sorted.Words[0] {
		place := word & sorted.PlaceMask()
		chunk, row := place>>column.ChunkShift, uint32(place%column.ChunkRows)
		if g := int(s.candidates[chunk].groups[row]); g != group {
			group, count = g, 0
		}
		if s.Ties && count == s.Count-1 {
			last = set.Append(last[:0], place)
		} else if s.Ties && count == s.Count {
			key = set.Append(key[:0], place)
			if bytes.Equal(key, last) {
				count--
			}
		}
		count++
		if count <= s.Count {
			winners[chunk] = append(winners[chunk], row)
		}
	}
	for _, rows := range winners {
		slices.Sort(rows)
	}
	return winners
}

// flush lets the candidates go, and starts afresh. If they were most of the rows, many more pass unseen.
func (s *sifter) flush() {
	const bypassFactor = 16
	defer s.free()
	s.review()
	if 2*s.rows >= s.seen {
		s.bypass = bypassFactor * max(s.seen, s.table.Len())
	}
	for _, c := range s.candidates {
		check(s.out.keep(c.at, c.batch))
	}
}

func (s *sifter) free() {
	for _, c := range s.candidates {
		c.batch.Release()
	}
	s.table.Free()
	s.direct.Forget()
	mem.Put(s.heaps)
	s.heaps, s.candidates, s.rows, s.bytes, s.kept, s.seen = nil, nil, 0, 0, 0, 0
}
