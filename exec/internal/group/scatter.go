package group

import (
	"context"
	"math/bits"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/aggregate"
	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

// A scatter sorts one goroutine's records into buckets by their hashes. It cuts its chunks from large
// slabs, which fault in as huge pages. When it is refused a slab, it spills all that it holds.
type scatter struct {
	store      *store
	level      uint64 // each level splits by a different hash
	shift      uint
	slabWords  int
	chunkWords int

	open    []aggregate.Chunk // of each bucket, apart so that they share cache lines
	buckets []bucket
	slabs   [][]uint64
	rest    []uint64 // of the newest slab
}

// mostChunkWords bounds a chunk of small records.
const mostChunkWords = 2048

// A bucket is some records of one partition.
type bucket struct {
	chunks   [][]uint64
	spilled  []spill.Ref
	records  int
	resident int // the records in chunks
}

// A partition is all the records of some keys.
type partition []*bucket

func newScatter(g *grouping, fanOut, level int) *scatter {
	return &scatter{
		store: g.store, level: uint64(level), shift: uint(64 - bits.Len(uint(fanOut-1))),
		slabWords: g.sizes.slabWords, chunkWords: min(g.sizes.slabWords/fanOut/2, mostChunkWords),
		open: make([]aggregate.Chunk, fanOut), buckets: make([]bucket, fanOut),
	}
}

// Choose implements aggregate.Store.
func (s *scatter) Choose(buckets []uint32, hashes []uint64) []aggregate.Chunk {
	level, shift := s.level, s.shift
	for i, hash := range hashes {
		if level > 0 {
			hash = rowkey.Mix(hash + level)
		}
		buckets[i] = uint32(hash >> shift)
	}
	return s.open
}

// Renew implements aggregate.Store.
func (s *scatter) Renew(bucket uint32, words int) error {
	s.closeChunk(int(bucket))
	if words < s.chunkWords/2 {
		words = s.chunkWords
	}
	if words > len(s.rest) {
		size := max(words, s.slabWords)
		if len(s.slabs) == 0 { // a small grouping should cost little
			size = max(words, min(size, 2*len(s.buckets)*s.chunkWords))
		}
		slab := mem.Get[uint64](size)
		if !s.store.slabs.TryTake(8 * int64(cap(slab))) {
			if err := s.spill(); err != nil {
				return err
			}
			s.store.slabs.Take(8 * int64(cap(slab)))
		}
		mem.Populate(slab)
		s.slabs, s.rest = append(s.slabs, slab), slab[:cap(slab)]
	}
	s.open[bucket], s.rest = aggregate.NewChunk(s.rest[:0:words]), s.rest[words:]
	return nil
}

func (s *scatter) closeChunk(i int) {
	if words, records := s.open[i].Close(); records > 0 {
		p := &s.buckets[i]
		p.chunks, p.resident = append(p.chunks, words), p.resident+records
	}
}

// spill moves every record to the file, in few and large writes.
func (s *scatter) spill() error {
	block := mem.Get[uint64](min(s.slabWords, 32<<10))[:0]
	defer mem.Put(block)
	for i := range s.buckets {
		s.closeChunk(i)
		p := &s.buckets[i]
		for chunks := p.chunks; len(chunks) > 0; {
			words := chunks[0]
			chunks = chunks[1:]
			if len(words) < cap(block) {
				for words = append(block, words...); len(chunks) > 0 && len(words)+len(chunks[0]) <= cap(block); chunks = chunks[1:] {
					words = append(words, chunks[0]...)
				}
			}
			ref, err := s.store.write(words)
			if err != nil {
				return err
			}
			p.spilled = append(p.spilled, ref)
		}
		s.store.env.Counters.Spilled(int64(p.resident), 0)
		p.records, p.resident = p.records+p.resident, 0
	}
	s.free()
	return nil
}

// free drops the records that are in memory.
func (s *scatter) free() {
	for _, slab := range s.slabs {
		s.store.slabs.Give(8 * int64(cap(slab)))
		mem.Put(slab)
	}
	for i := range s.buckets {
		s.open[i], s.buckets[i].chunks = aggregate.Chunk{}, nil
	}
	s.slabs, s.rest = nil, nil
}

// partitionsOf gathers the buckets of scatters that have one fan-out, and leaves out the empty ones.
func partitionsOf(scatters ...*scatter) (partitions []partition) {
	for i := 0; len(scatters) > 0 && i < len(scatters[0].buckets); i++ {
		var p partition
		for _, s := range scatters {
			s.closeChunk(i)
			if s.buckets[i].records+s.buckets[i].resident > 0 {
				p = append(p, &s.buckets[i])
			}
		}
		if p != nil {
			partitions = append(partitions, p)
		}
	}
	return partitions
}

func (p partition) records() (n int) {
	for _, bucket := range p {
		n += bucket.records + bucket.resident
	}
	return n
}

// A store is the memory and the file that a grouping's scatters share.
type store struct {
	env   *flow.Env
	slabs *mem.Budget

	once sync.Once
	file *spill.File
	err  error
}

func wordsSchema() *arrow.Schema {
	return arrow.NewSchema([]arrow.Field{{Name: "words", Type: arrow.PrimitiveTypes.Uint64}}, nil)
}

func (s *store) write(words []uint64) (spill.Ref, error) {
	s.once.Do(func() { s.file, s.err = spill.NewFile(s.env.TempDir) })
	if s.err != nil {
		return spill.Ref{}, s.err
	}
	buffers := []*memory.Buffer{nil, memory.NewBufferBytes(column.Cast[byte](words))}
	arr := array.NewUint64Data(array.NewData(arrow.PrimitiveTypes.Uint64, len(words), buffers, nil, 0, 0))
	ref, err := s.file.Write(array.NewRecordBatch(wordsSchema(), []arrow.Array{arr}, int64(len(words))))
	s.env.Counters.Spilled(0, ref.Bytes)
	return ref, err
}

// each shows a partition's records, some at a time.
func (s *store) each(ctx context.Context, p partition, visit func(words []uint64) error) error {
	for _, bucket := range p {
		for i, chunk := range bucket.chunks {
			if i+1 < len(bucket.chunks) && len(bucket.chunks[i+1]) <= mostChunkWords {
				kernel.PrefetchWords(bucket.chunks[i+1])
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := visit(chunk); err != nil {
				return err
			}
		}
		for _, ref := range bucket.spilled {
			if err := ctx.Err(); err != nil {
				return err
			}
			batch, err := s.file.Read(mem.Recycler, wordsSchema(), ref)
			if err != nil {
				return err
			}
			err = visit(column.Values[uint64](batch.Column(0)))
			batch.Release()
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *store) close() {
	if s.file != nil {
		s.file.Close()
	}
}
