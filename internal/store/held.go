package store

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/dsscan/dsscan/fragment"
)

// mostHeld bounds the descriptors that a process keeps in case a write deletes their files.
// The rest of its spare ones are for the files that its own writes do delete.
const mostHeld = 2048

// held has the files that scans keep open, so that they can still be read once a write has deleted them.
var held struct {
	sync.Mutex
	files   map[heldKey]*heldFile
	holders map[*Holder]bool
}

type heldKey struct {
	path string
	Pin
}

type heldFile struct {
	rawHandle
	holders int
}

// A Holder keeps some files readable until it is released.
type Holder struct {
	fragments iter.Seq[*fragment.Fragment]
	keys      map[heldKey]bool
}

// NewHolder opens nothing yet. A write in this process opens for it those of the fragments' files that it deletes.
func NewHolder(fragments iter.Seq[*fragment.Fragment]) *Holder {
	h := &Holder{fragments: fragments}
	held.Lock()
	defer held.Unlock()
	if held.holders == nil {
		held.files, held.holders = map[heldKey]*heldFile{}, map[*Holder]bool{}
	}
	held.holders[h] = true
	return h
}

// CanHold reports whether a [Holder] is of any use for a file, as it is not for a table's, which no write deletes.
// The location may be nil.
func CanHold(at *fragment.Location) bool {
	return at != nil && at.FS != nil && at.Modified != 0 && New(at.FS).canHold(at.Path)
}

func (f *FS) canHold(path string) bool { return hasDirectCalls && f.IsSystem(path) }

// Hold opens a file that [CanHold], and reports whether there was room for it.
func (h *Holder) Hold(at *fragment.Location) bool {
	return h.hold(at, min(mostHeld, spareDescriptors()/2))
}

func (h *Holder) hold(at *fragment.Location, most int) bool {
	key := heldKey{at.Path, PinOf(at)}
	held.Lock()
	defer held.Unlock()
	if h.keys[key] || !held.holders[h] {
		return true
	}
	if held.files[key] == nil {
		if len(held.files) >= most {
			return false
		}
		raw, stamp, err := openDirect(key.path)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		if stamp.Pin() != key.Pin {
			raw.Close()
			return true
		}
		held.files[key] = &heldFile{rawHandle: raw}
	}
	if h.keys == nil {
		h.keys = map[heldKey]bool{}
	}
	held.files[key].holders++
	h.keys[key] = true
	return true
}

// IsLost reports whether a file that [CanHold] has been deleted or replaced, and nothing holds it.
func IsLost(at *fragment.Location) bool {
	held.Lock()
	defer held.Unlock()
	if held.files[heldKey{at.Path, PinOf(at)}] != nil {
		return false
	}
	info, err := os.Stat(at.Path)
	return errors.Is(err, fs.ErrNotExist) || err == nil && !entryOf(info).matches(PinOf(at).Stamp())
}

// Release closes the files that nothing else holds.
func (h *Holder) Release() {
	held.Lock()
	defer held.Unlock()
	for key := range h.keys {
		f := held.files[key]
		f.holders--
		if f.holders == 0 {
			f.Close()
			delete(held.files, key)
		}
	}
	h.keys = nil
	delete(held.holders, h)
}

// HandOver gives files that are about to be deleted to the holders that want them.
// It knows them by their sizes and times, since a path has many spellings.
func (f *FS) HandOver(paths []string) {
	held.Lock()
	holders := slices.Collect(maps.Keys(held.holders))
	held.Unlock()
	if len(holders) == 0 || len(paths) == 0 || !f.canHold(paths[0]) {
		return
	}
	leaving := map[Pin]bool{}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			leaving[entryOf(info).Pin()] = true
		}
	}
	for _, h := range holders {
		for wanted := range h.fragments {
			at := wanted.Location()
			if at != nil && leaving[PinOf(at)] && CanHold(at) {
				h.hold(at, spareDescriptors())
			}
		}
	}
}

// openHeld opens a file that has lost its name, if a scan holds it.
func (f *File) openHeld() (rawHandle, Stamp, error) {
	held.Lock()
	defer held.Unlock()
	kept := held.files[heldKey{f.Path, f.Pin()}]
	if kept == nil || !f.FS.canHold(f.Path) {
		return nil, Stamp{}, fs.ErrNotExist
	}
	return openDirect(fmt.Sprint("/proc/self/fd/", kept.rawHandle))
}
