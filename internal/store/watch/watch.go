// Package watch asks the kernel which directories have changed, so that a reader need not look at each.
//
// The kernel queues an event before the call that caused it returns, and [Set.Changed] empties that
// queue itself. So it misses no change that was made before it was called. A library that passes events
// on from a goroutine, as fsnotify does, cannot promise that.
package watch

import (
	"maps"
	"slices"
	"sync"
)

// lock guards all sets. They share one queue, since a user may have only 128 or so in all processes.
var lock sync.Mutex

// A Set is some watched directories. The zero value is empty.
type Set struct {
	ids     map[string]int32
	changed map[string]bool
	lost    bool
}

// Add starts to watch a directory and the files in it. It reports false where the kernel may not
// hear of every change, as on a network's file system, and when watches run short.
func (s *Set) Add(dir string) bool {
	lock.Lock()
	defer lock.Unlock()
	return s.add(dir)
}

// Has reports whether a directory is watched. One that was deleted no longer is.
func (s *Set) Has(dir string) bool {
	lock.Lock()
	defer lock.Unlock()
	_, has := s.ids[dir]
	return has
}

// Leads reports whether a path still leads to the directory that is watched under that name.
// No event tells of a change to a link or a directory above it.
func (s *Set) Leads(dir string) bool {
	lock.Lock()
	defer lock.Unlock()
	return s.leads(dir)
}

// Changed returns the directories that have changed since the last call. If it has lost track,
// any may have, and the paths may lead elsewhere.
func (s *Set) Changed() (dirs []string, lost bool) {
	lock.Lock()
	defer lock.Unlock()
	drain()
	dirs, lost = slices.Collect(maps.Keys(s.changed)), s.lost
	s.changed, s.lost = nil, false
	return dirs, lost
}

// Clear ends all the watches.
func (s *Set) Clear() {
	lock.Lock()
	defer lock.Unlock()
	for dir := range s.ids {
		s.remove(dir)
	}
	*s = Set{}
}
