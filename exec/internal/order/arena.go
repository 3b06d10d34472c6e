package order

import (
	"sync"

	"github.com/dsscan/dsscan/internal/mem"
)

// An arena is an allocator that cuts buffers from large slabs. Those get huge pages, so filling
// them takes few page faults, and picking rows at random misses the TLB less.
type arena struct {
	slabBytes int // the most

	mu      sync.Mutex
	current *slab
	owners  map[*byte]*slab
	spare   []*slab
	total   int
}

type slab struct {
	bytes   []byte
	used    int
	buffers int
}

const (
	firstSlab = 256 << 10
	alignment = 64
)

func (a *arena) Allocate(size int) []byte {
	if size == 0 || size > a.slabBytes/8 {
		return mem.Get[byte](size)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for a.current == nil || a.current.used+size > len(a.current.bytes) {
		if last := len(a.spare) - 1; last >= 0 {
			a.current, a.spare = a.spare[last], a.spare[:last]
		} else {
			a.current = &slab{bytes: mem.Get[byte](min(max(firstSlab, 4*a.total, size), a.slabBytes))}
			a.total += len(a.current.bytes)
		}
	}
	s := a.current
	b := s.bytes[s.used : s.used+size : s.used+size]
	s.used += (size + alignment - 1) &^ (alignment - 1)
	s.buffers++
	if a.owners == nil {
		a.owners = map[*byte]*slab{}
	}
	a.owners[&b[0]] = s
	return b
}

func (a *arena) Reallocate(size int, b []byte) []byte {
	moved := a.Allocate(size)
	copy(moved, b)
	a.Free(b)
	return moved
}

func (a *arena) Free(b []byte) {
	if len(b) == 0 || len(b) > a.slabBytes/8 {
		mem.Put(b)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.owners[&b[0]]
	delete(a.owners, &b[0])
	s.buffers--
	if s.buffers == 0 {
		s.used = 0
		if s != a.current {
			a.spare = append(a.spare, s)
		}
	}
}

// release gives up the slabs that no buffer is using.
func (a *arena) release() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current != nil && a.current.buffers == 0 {
		a.spare, a.current = append(a.spare, a.current), nil
	}
	for _, s := range a.spare {
		mem.Put(s.bytes)
	}
	a.spare = nil
}
