// Package stage sorts rows into partitions, and writes each partition's files to a staging area.
// It knows nothing of what the dataset holds, nor of how the files are published.
//
//	batches ─▶ morsel ─ sorter ─▶ a partition's pieces ─ a row group is due ─▶ job ─▶ staged file
//	                                  │         ▲
//	                                  └▶ spill ─┘   when memory is short and the partition is small
//
// Sorters, spills and jobs run on many goroutines. The caller's touches no row: it passes batches
// and pieces on in their order, and waits when too many bytes are in flight.
package stage

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"golang.org/x/sync/semaphore"

	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/spill"
	"github.com/dsscan/dsscan/internal/store/segment"
	"github.com/dsscan/dsscan/internal/structs"
)

const (
	defaultGroupRows  = 1 << 19
	defaultGroupBytes = 64 << 20
	// A partition this large is written as a short row group, sooner than spilled or kept idle.
	shortGroupRows  = 1 << 16
	shortGroupBytes = 8 << 20
	// idleRows of input without one for a partition suggest that the input is past it.
	idleRows = 1 << 18
	// pieceRows is the size of piece that pays for its bookkeeping.
	pieceRows = 1024
	// morselRows is the size of morsel that pays for its goroutine.
	morselRows    = 1 << 16
	largestMorsel = 32 << 20
	// syncingJobs may wait for the disk while others encode.
	syncingJobs = 8
)

// An Output is a staged file.
type Output interface {
	io.Writer
	Name() string
	Size() int64
	// Close makes what was written durable and frees the descriptor. A later Write carries on.
	Close() error
	// Finish is the last Close.
	Finish() error
	// Abandon frees what a file holds that will not be published. A later Write fails.
	Abandon()
}

// Config describes a write. Limits that may be 0 say so.
type Config struct {
	Keys      []arrow.Field
	Schema    *arrow.Schema // of the files
	Parquet   parquet.WriteOptions
	Storage   map[string]structs.Storage
	NewOutput func() Output
	// Split passes take a batch's keys, in the order of Keys, and its other columns. It is called concurrently.
	Split func(batch arrow.RecordBatch, take func(keys []arrow.Array, rest arrow.RecordBatch) error) error
	// FileRows and FileBytes end a file; 0 is no limit.
	FileRows, FileBytes int64

	MaxPartitions, MaxOpenFiles, Threads int
	MemoryLimit                          int64
	TempDir                              string
	Allocator                            memory.Allocator
	// Progress may be nil. It gets one call at a time.
	Progress func(Totals)
}

// Totals counts the work so far.
type Totals struct {
	Rows, Bytes, SpilledBytes int64
	Files, Partitions         int
}

// A File is a finished file, and the partition's directory that it is for.
type File struct{ Dir, Staged string }

// A Stager takes one stream of rows.
type Stager struct {
	Config
	ctx    context.Context
	cancel context.CancelCauseFunc
	held   *arrow.Schema // of the pieces: Schema, with dictionaries decoded, though some text stays coded

	filling      *morsel
	sorting      []*morsel // oldest first
	sortingBytes int64
	sorters      pipeline.Group
	idleSorters  []*sorter
	collected    int   // morsels
	lastSpread   int64 // the partitions that the last of them had rows for

	partitions []*partition
	byDir      map[string]*partition
	holding    []*partition // those with pieces in memory, and perhaps some without
	large      []*partition // those that could be a short row group, and perhaps some that cannot
	heldBytes  int64
	rows       int64 // collected
	spill      *spill.File
	inStrips   bool // every piece is spilled, as strips of columns

	shortGroups                                     bool // false if the caller chose the rows of a row group
	groupRows, groupBytes                           int64
	morselLimit, morselsLimit, heldLimit, jobsLimit int64

	encoder   *parquet.Writer // has no file
	jobs      pipeline.Group
	inFlight  *semaphore.Weighted // bytes
	encoding  *semaphore.Weighted // threads
	keptLimit int64
	kept      atomic.Int64 // files that stay open between their row groups

	mu     sync.Mutex
	totals Totals
}

// New returns a Stager, which must be closed.
func New(ctx context.Context, config Config) (*Stager, error) {
	config.Parquet.Threads = cmp.Or(config.Parquet.Threads, config.Threads)
	encoder, err := parquet.NewWriter(io.Discard, config.Schema, &config.Parquet, config.Storage)
	if err != nil {
		return nil, err
	}
	s := &Stager{Config: config, filling: new(morsel), byDir: map[string]*partition{}, encoder: encoder}
	s.ctx, s.cancel = context.WithCancelCause(ctx)
	s.Allocator = cmp.Or(s.Allocator, mem.Recycler)
	fields := s.Schema.Fields()
	for i := range fields {
		fields[i].Type = column.Decoded(fields[i].Type)
	}
	s.held = column.SchemaLike(s.Schema, fields, s.Schema.Metadata())

	// A morsel is copied once as it is sorted, and a job's encoders take about as much again as its rows.
	s.morselsLimit, s.heldLimit, s.jobsLimit = s.MemoryLimit/16, s.MemoryLimit*3/8, max(1, s.MemoryLimit/4)
	s.morselLimit = min(s.morselsLimit, largestMorsel)
	s.inStrips = s.wantsStrips()
	groupLimit := s.jobsLimit
	if s.inStrips {
		groupLimit = max(groupLimit, 2*defaultGroupBytes)
	}
	s.groupRows, s.groupBytes = s.Parquet.RowGroupRows, s.Parquet.RowGroupBytes
	if s.groupRows == 0 {
		s.groupRows, s.groupBytes = defaultGroupRows, cmp.Or(s.groupBytes, min(defaultGroupBytes, groupLimit/2))
	}
	s.groupBytes = max(1, min(cmp.Or(s.groupBytes, 1<<30), groupLimit))
	if s.Parquet.RowGroupRows == 0 && s.Parquet.RowGroupBytes == 0 {
		const leastChunkBytes = 1 << 10 // or its entries in the footer and the indexes, which are held to the end, would rival it
		s.groupBytes = max(s.groupBytes, leastChunkBytes*int64(len(fields)))
	}

	jobs := max(1, min(s.Threads+syncingJobs, s.MaxOpenFiles/2))
	s.jobs.SetLimit(jobs)
	s.keptLimit = int64(s.MaxOpenFiles - jobs)
	s.inFlight, s.encoding = semaphore.NewWeighted(s.jobsLimit), semaphore.NewWeighted(int64(s.Threads))
	s.shortGroups = config.Parquet.RowGroupRows == 0
	return s, nil
}

// Write takes some rows, and retains the batch. After an error, only Close may be called.
func (s *Stager) Write(batch arrow.RecordBatch) error {
	if err := context.Cause(s.ctx); err != nil || batch.NumRows() == 0 {
		return err
	}
	s.filling.add(batch)
	if s.isFull(s.filling) {
		s.launch()
	}
	s.report(func(t *Totals) { t.Rows += batch.NumRows() })
	return s.makeRoom()
}

// Finish writes what is left, and returns the files, each partition's in the order of their rows.
// If there were no rows and keepSchema is set, there is one empty file.
func (s *Stager) Finish(keepSchema bool) (files []File, totals Totals, err error) {
	if s.filling.rows > 0 {
		s.launch()
	}
	for len(s.sorting) > 0 {
		if err := s.collect(); err != nil {
			return nil, totals, err
		}
	}
	if s.rows == 0 && keepSchema {
		p := &partition{dir: "."}
		for _, key := range s.Keys {
			p.dir = filepath.Join(p.dir, segment.Placeholder(key))
		}
		s.partitions = append(s.partitions, p)
		s.openFile(p)
	}
	// The largest go first, so that the cores finish together.
	for _, p := range slices.SortedStableFunc(slices.Values(s.partitions), func(a, b *partition) int { return cmp.Compare(b.bytes, a.bytes) }) {
		if err == nil {
			err = s.dispatch(p, true)
		}
	}
	if err != nil {
		return nil, totals, err
	}
	s.jobs.Join() // a job's error is the context's cause
	for _, p := range s.partitions {
		for _, name := range p.finished {
			files = append(files, File{p.dir, name})
		}
	}
	return files, s.totals, context.Cause(s.ctx)
}

// Close stops the jobs and frees everything, and raises any panic of theirs. It does not delete staged files.
func (s *Stager) Close() {
	s.cancel(nil)
	for _, m := range append(s.sorting, s.filling) {
		m.discard()
	}
	defer s.sorters.Join()
	defer s.free()
	s.jobs.Join()
}

func (s *Stager) free() {
	if s.spill != nil {
		_ = s.spill.Close()
	}
	for _, p := range s.partitions {
		releasePieces(p.pieces)
		p.pieces = nil
		p.abandon()
	}
}

func (s *Stager) report(update func(*Totals)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.totals)
	if s.Progress != nil {
		s.Progress(s.totals)
	}
}
