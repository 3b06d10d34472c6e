package store

import (
	"context"
	"slices"
	"sort"
	"sync"
)

// A Meter records which files were opened, and which of their bytes were read. It travels in a
// context, because one opened file serves many scans. The zero value works, and nil records nothing.
type Meter struct {
	mu       sync.Mutex
	files    map[*File]spans
	bytes    int64
	included meters // not yet added, since most totals are never asked for
}

type meterKey struct{}

// WithMeter returns a context under which reads count towards m.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// MeterOf returns the context's meter, or nil.
func MeterOf(ctx context.Context) *Meter {
	m, _ := ctx.Value(meterKey{}).(*Meter)
	return m
}

// Totals counts the distinct files and bytes, over the handles that have been closed.
func (m *Meter) Totals() (files, bytes int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.addIncluded()
	return int64(len(m.files)), m.bytes
}

// Include adds what another meter has recorded. That one must record no more.
func (m *Meter) Include(other *Meter) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.included, other) {
		m.included = append(m.included, other)
	}
}

// Clone returns a meter of what this one has recorded so far.
func (m *Meter) Clone() *Meter {
	clone := &Meter{included: []*Meter{m}}
	clone.addIncluded()
	return clone
}

func (m *Meter) addIncluded() {
	for _, other := range m.included {
		other.mu.Lock()
		other.addIncluded()
		for file, read := range other.files {
			m.merge(file, read)
		}
		other.mu.Unlock()
	}
	m.included = nil
}

// Repeat records again that a file was opened for its footer.
func (m *Meter) Repeat(file *File) {
	var read spans
	if footer := file.Footer.Load(); footer != nil {
		read = spans{{footer.Start, footer.End}}
	}
	m.add(file, read)
}

// add records that a file was opened, and what was read of it.
func (m *Meter) add(file *File, read spans) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.included.cover(file, read) { // a scan mostly repeats, for a small file, what settling its schema read
		m.merge(file, read)
	}
}

type meters []*Meter

// cover reports whether one of the meters has recorded just these reads.
func (all meters) cover(file *File, read spans) bool {
	return slices.ContainsFunc(all, func(m *Meter) bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		have, opened := m.files[file]
		return opened && slices.Equal(have, read) || m.included.cover(file, read)
	})
}

func (m *Meter) merge(file *File, read spans) {
	if m.files == nil {
		m.files = map[*File]spans{}
	}
	all := m.files[file]
	m.bytes -= all.bytes()
	for _, s := range read {
		all = all.add(s)
	}
	m.bytes += all.bytes()
	m.files[file] = all
}

// A span is the bytes [start, end).
type span struct{ start, end int64 }

// spans are in order, and no two touch.
type spans []span

func (all spans) add(s span) spans {
	first := sort.Search(len(all), func(i int) bool { return all[i].end >= s.start })
	last := first
	for ; last < len(all) && all[last].start <= s.end; last++ {
		s = span{min(s.start, all[last].start), max(s.end, all[last].end)}
	}
	return slices.Replace(all, first, last, s)
}

func (all spans) bytes() (n int64) {
	for _, s := range all {
		n += s.end - s.start
	}
	return n
}
