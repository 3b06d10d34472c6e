package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

const (
	spoolBlock  = 1 << 20
	spoolMemory = 4 << 20 // kept in memory before a file is made
	spoolFull   = 1 << 30
)

// A Spool keeps decoded copies of any number of sources in one nameless scratch file, which lasts
// as long as any of the copies is in use. It is safe for concurrent use.
type Spool struct {
	Dir string

	mu       sync.Mutex
	inMemory int
	file     *spill.Temp
	size     int64
}

// latest is the spool that new copies go to. It is weak, so that the file goes with its last copy.
var latest struct {
	sync.Mutex
	spool weak.Pointer[Spool]
}

// SharedSpool returns a spool that other files use too, since thousands of them, opened one by one,
// must not each hold memory and a descriptor. A full one is left to the copies that it has.
func SharedSpool(dir string) *Spool {
	latest.Lock()
	defer latest.Unlock()
	s := latest.spool.Value()
	if s == nil || s.Dir != dir || s.full() {
		s = &Spool{Dir: dir}
		latest.spool = weak.Make(s)
	}
	return s
}

func (s *Spool) full() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size >= spoolFull
}

// A copied is a source's content, in blocks of spoolBlock bytes. As a Handle it has no state.
type copied struct {
	spool  *Spool
	blocks []io.ReaderAt
	size   int64
}

// keep reads r to its end, and returns a source of the same path that holds what it read.
func (s *Spool) keep(ctx context.Context, path string, r io.Reader) (format.Source, error) {
	c := &copied{spool: s}
	buffer := mem.Get[byte](spoolBlock)
	defer mem.Put(buffer)
	for done := false; !done; {
		if err := ctx.Err(); err != nil {
			return format.Source{}, err
		}
		n := 0
		for n < len(buffer) && !done { // io.ReadFull would hide a stream that is cut short
			more, err := r.Read(buffer[n:])
			n, done = n+more, errors.Is(err, io.EOF)
			if err != nil && !done {
				return format.Source{}, err
			}
		}
		block, err := s.store(buffer[:n])
		if err != nil {
			return format.Source{}, fmt.Errorf("keeping a decoded copy: %w", err)
		}
		c.blocks, c.size = append(c.blocks, block), c.size+int64(n)
	}
	return format.Source{Path: path, Open: func(context.Context) (format.Handle, error) { return c, nil }}, nil
}

type memoryBlock []byte

func (b memoryBlock) ReadAt(p []byte, at int64) (int, error) { return copy(p, b[at:]), nil }

func (s *Spool) store(block []byte) (io.ReaderAt, error) {
	file, at, err := s.reserve(len(block))
	if err != nil {
		return nil, err
	} else if file == nil {
		return memoryBlock(slices.Clone(block)), nil
	}
	_, err = file.WriteAt(block, at)
	return io.NewSectionReader(file, at, int64(len(block))), err
}

// reserve finds room, which is in memory if the file is nil. Filling it needs no lock.
func (s *Spool) reserve(size int) (_ *spill.Temp, at int64, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inMemory+size <= spoolMemory {
		s.inMemory += size
		return nil, 0, nil
	}
	if s.file == nil {
		file, err := spill.NewTemp(s.Dir)
		if err != nil {
			return nil, 0, err
		}
		runtime.AddCleanup(s, func(file *spill.Temp) { _ = file.Close() }, file)
		s.file = file
	}
	at, s.size = s.size, s.size+int64(size)
	return s.file, at, nil
}

func (c *copied) Size() int64  { return c.size }
func (c *copied) Close() error { return nil }

func (c *copied) ReadAt(p []byte, at int64) (n int, err error) {
	for n < len(p) {
		if at < 0 || at >= c.size {
			return n, io.EOF
		}
		want := min(int64(len(p)-n), spoolBlock-at%spoolBlock, c.size-at)
		if _, err := c.blocks[at/spoolBlock].ReadAt(p[n:n+int(want)], at%spoolBlock); err != nil {
			return n, err
		}
		n, at = n+int(want), at+want
	}
	return n, nil
}
