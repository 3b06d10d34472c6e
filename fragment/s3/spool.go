package s3

import (
	"io"
	"os"
	"sync"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

const slotBytes = 64 << 10

// A spool holds what waits to be uploaded. S3 takes no part under 5 MiB, and a write may have
// thousands of files under way, so past a budget the bytes wait in one scratch file.
type spool struct {
	dir    string
	memory *mem.Budget

	mu      sync.Mutex
	file    *spill.Temp // open while any slot of it is taken
	slots   int64
	vacated []int64
}

// A slot is slotBytes of memory or, if data is nil, of the scratch file.
type slot struct {
	data   []byte
	file   *spill.Temp
	offset int64
}

func (s *spool) take() (slot, error) {
	if s.memory.TryTake(slotBytes) {
		return slot{data: mem.Get[byte](slotBytes)}, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		file, err := spill.NewTemp(s.dir)
		if err != nil {
			return slot{}, err
		}
		s.file = file
	}
	taken := slot{file: s.file, offset: s.slots * slotBytes}
	if last := len(s.vacated) - 1; last >= 0 {
		taken.offset, s.vacated = s.vacated[last], s.vacated[:last]
	} else {
		s.slots++
	}
	return taken, nil
}

func (s *spool) give(vacant slot) {
	if vacant.data != nil {
		mem.Put(vacant.data)
		s.memory.Give(slotBytes)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vacated = append(s.vacated, vacant.offset)
	if int64(len(s.vacated)) == s.slots {
		_ = s.file.Close()
		s.file, s.slots, s.vacated = nil, 0, nil
	}
}

// A parcel is the body of one request.
type parcel struct {
	spool *spool
	size  int64

	mu    sync.Mutex // the HTTP client may go on reading a body after its request has failed
	slots []slot
}

func (p *parcel) append(data []byte) error {
	for len(data) > 0 {
		within := p.size % slotBytes
		if within == 0 {
			taken, err := p.spool.take()
			if err != nil {
				return err
			}
			p.slots = append(p.slots, taken)
		}
		last, n := p.slots[len(p.slots)-1], min(len(data), int(slotBytes-within))
		if last.data != nil {
			copy(last.data[within:], data[:n])
		} else if _, err := last.file.WriteAt(data[:n], last.offset+within); err != nil {
			return err
		}
		data, p.size = data[n:], p.size+int64(n)
	}
	return nil
}

func (p *parcel) reader() *io.SectionReader { return io.NewSectionReader(p, 0, p.size) }

// ReadAt is for reader, which asks for nothing past the end.
func (p *parcel) ReadAt(into []byte, offset int64) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.slots == nil {
		return 0, os.ErrClosed
	}
	for n < len(into) && err == nil {
		from, within := p.slots[(offset+int64(n))/slotBytes], (offset+int64(n))%slotBytes
		piece := into[n:min(len(into), n+int(slotBytes-within))]
		if from.data != nil {
			n += copy(piece, from.data[within:])
		} else if _, err = from.file.ReadAt(piece, from.offset+within); err == nil {
			n += len(piece)
		}
	}
	return n, err
}

func (p *parcel) free() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, vacant := range p.slots {
		p.spool.give(vacant)
	}
	p.slots = nil
}
