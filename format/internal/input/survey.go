package input

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/pipeline"
)

// A Span is the bytes [Start, End) of a Text.
type Span struct{ Start, End int64 }

// A Surveyor makes the first pass over one file: it finds where records start, and learns a T
// about each run of them. Guess and Scan are called concurrently.
type Surveyor[T any] interface {
	// Records is the part of the text that holds records.
	Records() Span
	// Guess returns the offset of what looks like the first record at or after from.
	Guess(h format.Handle, from int64) (int64, error)
	// Scan reads the records that start in a span, and returns where the next one starts.
	// It fails on a record of more than maxRecord bytes.
	Scan(ctx context.Context, h format.Handle, starts Span, maxRecord int) (end int64, learned T, err error)
	// Accept is given each true run of records, in order.
	Accept(records Span, learned T) error
	// Skip returns the end of the malformed record at an offset, or that offset if no end can be told.
	Skip(h format.Handle, at int64) (int64, error)
}

// Steps are a format's part in Survey. All but Prepare may be nil.
type Steps[S any] struct {
	// Prepare returns the Surveyor of a file.
	Prepare func(*Text, format.Handle) (S, error)
	// Agree adjusts them to each other, before any is scanned.
	Agree func([]S) error
	// Retry reports whether a Surveyor that met an error has started again, to read the file another way.
	Retry func(S, error) bool
	// Finish is called once all of a file's records are accepted.
	Finish func(S) error
	// LearnedBytes returns the memory that the result of each Scan takes, if that can be much.
	LearnedBytes func(S) int
}

const (
	// MaxRecord is the size of the largest record that is read.
	MaxRecord = 256 << 20
	// guessedRecord is the same after a guess, where one misread quote makes a record of all the rest.
	guessedRecord = 4 << 20
	// waveChunks, for each thread, are scanned before any is accepted, or fewer if what is learned of them passes waveBytes.
	waveChunks, waveBytes = 32, 4 << 20
)

var errLongRecord = fmt.Errorf("%w: a record is longer than %d MiB", format.ErrLimit, MaxRecord>>20)

// Survey opens the sources and the sample as text, and runs a Surveyor over each. It returns those
// of srcs, and then those of the sample that have no fault.
//
// No one can tell where a record starts without reading all before it. So chunks are scanned in
// parallel from guessed starts, and a chunk counts only if it starts where the one before it ended.
// Otherwise it is scanned again: a wrong guess costs time, and never changes the result.
func Survey[T any, S Surveyor[T]](ctx context.Context, srcs []format.Source, opts Options, steps Steps[S]) ([]S, error) {
	s := survey[T, S]{opts: opts, spool: SharedSpool(opts.TempDir), Steps: steps}
	s.opts.Threads = cmp.Or(max(opts.Threads, 0), runtime.GOMAXPROCS(0))
	files := make([]*surveyed[S], len(srcs)+len(opts.Sample))
	for i, src := range slices.Concat(srcs, opts.Sample) {
		files[i] = &surveyed[S]{text: &Text{Source: src, Sampled: i >= len(srcs)}}
	}
	err := s.parallel(ctx, len(files), func(i int) error { return files[i].fail(ctx, s.start(ctx, files[i])) })
	if err == nil && s.Agree != nil {
		err = s.Agree(sound(files))
	}
	for pending := files; err == nil && len(pending) > 0; {
		err = s.scan(ctx, pending)
		pending = slices.DeleteFunc(slices.Clone(pending), func(f *surveyed[S]) bool { return f.state != retrying })
	}
	if err == nil {
		err = s.parallel(ctx, len(files), func(i int) error { return files[i].fail(ctx, s.finish(ctx, files[i])) })
	}
	if err != nil {
		return nil, err
	}
	return sound(files), nil
}

type survey[T any, S Surveyor[T]] struct {
	Steps[S]
	opts  Options
	spool *Spool
}

type surveyed[S any] struct {
	text     *Text
	surveyor S
	accepted int64 // where the next record starts
	state    state
	firstErr error // that led to a retry
}

type state uint8

const (
	scanning state = iota
	retrying
	passedOver
)

func sound[S any](files []*surveyed[S]) (surveyors []S) {
	for _, f := range files {
		if f.state != passedOver {
			surveyors = append(surveyors, f.surveyor)
		}
	}
	return surveyors
}

type chunk[T, S any] struct {
	file    *surveyed[S]
	nominal Span // holds the starts of its records
	records Span
	learned T
	err     error
}

// parallel returns the error of the lowest i, so that the message does not depend on timing.
func (s *survey[T, S]) parallel(ctx context.Context, n int, work func(i int) error) error {
	errs := make([]error, n)
	group, failed, cancel := pipeline.WithContext(ctx)
	defer cancel()
	group.SetLimit(s.opts.Threads)
	for i := 0; i < n && failed.Err() == nil; i++ {
		group.Go(func() error {
			errs[i] = work(i)
			return errs[i]
		})
	}
	group.Join()
	return cmp.Or(ctx.Err(), cmp.Or(errs...))
}

func (s *survey[T, S]) start(ctx context.Context, f *surveyed[S]) error {
	var limit int64
	if f.text.Sampled {
		limit = 2 * s.opts.SampleBytes // leaves room for the last record to end
	}
	if err := f.text.load(ctx, s.opts.Encoding, limit, s.spool); err != nil {
		return err
	}
	h, err := f.text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	f.surveyor, err = s.Prepare(f.text, h)
	return err
}

func (s *survey[T, S]) finish(ctx context.Context, f *surveyed[S]) error {
	if f.state == passedOver {
		return nil
	}
	if s.Finish != nil {
		if err := s.Finish(f.surveyor); err != nil {
			return err
		}
	}
	return f.text.reportHoles(ctx, s.opts.BadRows)
}

// fail returns err with its place, unless the file is only of the sample.
func (f *surveyed[S]) fail(ctx context.Context, err error) error {
	if f.text.Sampled && err != nil {
		f.state = passedOver
		return ctx.Err()
	}
	return f.text.Place(ctx, err)
}

func (s *survey[T, S]) scan(ctx context.Context, files []*surveyed[S]) error {
	var wave []chunk[T, S]
	var held int
	for _, f := range files {
		if f.state == passedOver {
			continue
		}
		all := f.surveyor.Records()
		if f.text.Cut {
			all.End = min(all.End, s.opts.SampleBytes)
		}
		f.accepted, f.state = all.Start, scanning
		for at := all.Start; at < all.End && f.state == scanning; at += s.opts.ChunkBytes {
			wave = append(wave, chunk[T, S]{file: f, nominal: Span{at, min(at+s.opts.ChunkBytes, all.End)}})
			if s.LearnedBytes != nil {
				held += min(s.LearnedBytes(f.surveyor), waveBytes) // each thread gets a chunk
			}
			if len(wave) == waveChunks*s.opts.Threads || held >= waveBytes*s.opts.Threads {
				if err := s.scanWave(ctx, wave); err != nil {
					return err
				}
				clear(wave)
				wave, held = wave[:0], 0
			}
		}
	}
	return s.scanWave(ctx, wave)
}

func (s *survey[T, S]) scanWave(ctx context.Context, wave []chunk[T, S]) error {
	if err := s.parallel(ctx, len(wave), func(i int) error {
		c := &wave[i]
		c.err = s.scanChunk(ctx, c, c.nominal.Start > c.file.accepted)
		return nil
	}); err != nil {
		return err
	}
	for i := range wave {
		c, f := &wave[i], wave[i].file
		if f.state != scanning || f.accepted >= c.nominal.End {
			continue
		}
		if c.err != nil || c.records.Start != f.accepted {
			c.err = s.scanChunk(ctx, c, false)
		}
		if c.err == nil {
			c.err, f.accepted = f.surveyor.Accept(c.records, c.learned), c.records.End
		}
		switch {
		case c.err == nil || s.retry(f, c.err):
			continue
		case s.opts.BadRows != nil && isFault(c.err):
			c.err = s.sift(ctx, f, c.nominal.End)
		default:
			c.err = cmp.Or(f.firstErr, c.err)
		}
		if err := f.fail(ctx, c.err); err != nil {
			return err
		}
	}
	return nil
}

func (s *survey[T, S]) scanChunk(ctx context.Context, c *chunk[T, S], guess bool) error {
	f := c.file
	h, err := f.text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	Announce(h, Span{c.nominal.Start, c.nominal.End + announcedSlack})
	start, maxRecord := f.accepted, MaxRecord
	if guess {
		if start, err = f.surveyor.Guess(h, c.nominal.Start); err != nil {
			return err
		}
		maxRecord = guessedRecord
	}
	c.records.Start = start
	c.records.End, c.learned, err = f.surveyor.Scan(ctx, h, Span{start, c.nominal.End}, maxRecord)
	return err
}

func (s *survey[T, S]) retry(f *surveyed[S], err error) bool {
	if s.Retry == nil || !s.Retry(f.surveyor, err) {
		return false
	}
	f.state, f.firstErr, f.text.holes, f.text.holeBytes = retrying, err, nil, 0
	return true
}
