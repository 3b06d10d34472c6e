package store

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"
)

// mostHeld bounds the descriptors that a process keeps for its scans.
const mostHeld = 2048

// held has the files that scans keep open, so that they can still be read once a write has deleted them.
var held struct {
	sync.Mutex
	files map[heldKey]*heldFile
}

type heldKey struct {
	path string
	Pin
}

type heldFile struct {
	rawHandle
	holders int
}

// A Holder keeps some files readable until it is released. The zero value works.
type Holder struct{ keys []heldKey }

// CanHold reports whether a [Holder] is of any use for a path.
func (f *FS) CanHold(path string) bool { return hasDirectCalls && f.IsSystem(path) }

// Hold opens a file that [FS.CanHold], and reports whether there is room for more.
func (h *Holder) Hold(path string, pin Pin) bool {
	key := heldKey{path, pin}
	held.Lock()
	defer held.Unlock()
	if held.files[key] == nil {
		if len(held.files) >= min(mostHeld, spareDescriptors()) {
			return false
		}
		raw, stamp, err := openDirect(path)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		if stamp.Pin() != pin {
			raw.Close()
			return true
		}
		if held.files == nil {
			held.files = map[heldKey]*heldFile{}
		}
		held.files[key] = &heldFile{rawHandle: raw}
	}
	held.files[key].holders++
	h.keys = append(h.keys, key)
	return true
}

// Release closes the files that nothing else holds.
func (h *Holder) Release() {
	if len(h.keys) == 0 {
		return
	}
	held.Lock()
	defer held.Unlock()
	for _, key := range h.keys {
		f := held.files[key]
		f.holders--
		if f.holders == 0 {
			f.Close()
			delete(held.files, key)
		}
	}
	h.keys = nil
}

// openHeld opens a file that has lost its name, if a scan holds it.
func (f *File) openHeld() (rawHandle, Stamp, error) {
	held.Lock()
	defer held.Unlock()
	kept := held.files[heldKey{f.Path, f.Pin()}]
	if kept == nil || !f.FS.CanHold(f.Path) {
		return nil, Stamp{}, fs.ErrNotExist
	}
	return openDirect(fmt.Sprint("/proc/self/fd/", kept.rawHandle))
}
