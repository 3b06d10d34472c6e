package chunk

import (
	"sync"

	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/parquet/meta"
)

// Indexes keeps one file's page indexes and bloom filters, while a budget lasts. Nil keeps none.
type Indexes struct {
	mu    sync.Mutex
	room  *mem.Budget // nil once released
	kept  map[meta.Extent][]byte
	bytes int64
}

// entryBytes is about what the map takes for one entry, where it has few.
const entryBytes = 224

// NewIndexes returns a store that must be released.
func NewIndexes(room *mem.Budget) *Indexes { return &Indexes{room: room} }

// Get returns what is kept of an extent, or nil. It must not be changed.
func (x *Indexes) Get(extent meta.Extent) []byte {
	if x == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.kept[extent]
}

// HasRoom reports whether so many more bytes would be kept.
func (x *Indexes) HasRoom(bytes int64) bool {
	if x == nil {
		return false
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.room != nil && x.room.Used()+bytes+entryBytes <= x.room.Limit()
}

func (x *Indexes) put(extent meta.Extent, data []byte) {
	if x == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.room == nil || x.kept[extent] != nil || !x.room.TryTake(extent.Length+entryBytes) {
		return
	}
	if x.kept == nil {
		x.kept = map[meta.Extent][]byte{}
	}
	x.kept[extent], x.bytes = data, x.bytes+extent.Length+entryBytes
}

// Release returns the bytes to the budget. Scans may go on, but nothing more is kept.
func (x *Indexes) Release() {
	if x == nil {
		return
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.room != nil {
		x.room.Give(x.bytes)
	}
	x.room, x.kept = nil, nil
}
