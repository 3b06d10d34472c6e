package watch

import (
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// Without IN_MASK_ADD, watching a directory again would drop its events for a moment.
const events = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_CLOSE_WRITE |
	unix.IN_MOVE_SELF | unix.IN_DELETE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK | unix.IN_MASK_ADD

const zfsMagic = 0x2fc12fc1

// onlyThisKernelChanges lists the file systems that no other machine can write to.
var onlyThisKernelChanges = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.BCACHEFS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsMagic,
}

// queue is opened on first use, and lasts as long as the process.
var queue = sync.OnceValues(func() (int, error) { return unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC) })

// mostWatches leaves half to the user's other programs.
var mostWatches = sync.OnceValue(func() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	most, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return max(most, 8192) / 2
})

type watcher struct {
	set *Set
	dir string
}

var (
	watchers = map[int32][]watcher{}
	buffer   []byte
)

func idOf(dir string) (int32, error) {
	fd, err := queue()
	if err != nil {
		return 0, err
	}
	id, err := unix.InotifyAddWatch(fd, dir, events)
	return int32(id), err
}

func (s *Set) add(dir string) bool {
	s.remove(dir)
	var stat unix.Statfs_t
	if len(watchers) >= mostWatches() || unix.Statfs(dir, &stat) != nil || !slices.Contains(onlyThisKernelChanges, uint32(stat.Type)) {
		return false
	}
	id, err := idOf(dir)
	if err != nil {
		return false
	}
	if s.ids == nil {
		s.ids = map[string]int32{}
	}
	s.ids[dir], watchers[id] = id, append(watchers[id], watcher{s, dir})
	return true
}

func (s *Set) remove(dir string) {
	if id, has := s.ids[dir]; has {
		delete(s.ids, dir)
		watchers[id] = slices.DeleteFunc(watchers[id], func(w watcher) bool { return w == watcher{s, dir} })
		endIfUnused(id)
	}
}

func endIfUnused(id int32) {
	if len(watchers[id]) == 0 {
		delete(watchers, id)
		fd, _ := queue()
		_, _ = unix.InotifyRmWatch(fd, uint32(id)) // it may have gone with its directory
	}
}

func (s *Set) leads(dir string) bool {
	id, err := idOf(dir)
	if err != nil {
		return false
	}
	endIfUnused(id)
	return id == s.ids[dir]
}

// drain takes every event that is queued.
func drain() {
	if len(watchers) == 0 {
		return
	}
	if buffer == nil {
		buffer = make([]byte, 32<<10)
	}
	fd, _ := queue()
	const longestEvent = unix.SizeofInotifyEvent + unix.NAME_MAX + 1
	for n := len(buffer); n > len(buffer)-longestEvent; { // a shorter read has emptied the queue
		var err error
		if n, err = unix.Read(fd, buffer); errors.Is(err, unix.EAGAIN) {
			return
		} else if err != nil {
			loseTrack()
			return
		}
		for rest := buffer[:n]; len(rest) > 0; {
			id, mask, nameBytes := binary.NativeEndian.Uint32(rest), binary.NativeEndian.Uint32(rest[4:]), binary.NativeEndian.Uint32(rest[12:])
			take(int32(id), mask)
			rest = rest[unix.SizeofInotifyEvent+nameBytes:]
		}
	}
}

func take(id int32, mask uint32) {
	if mask&unix.IN_Q_OVERFLOW != 0 {
		loseTrack()
	}
	for _, w := range slices.Clone(watchers[id]) {
		if w.set.changed == nil {
			w.set.changed = map[string]bool{}
		}
		w.set.changed[w.dir] = true
		if mask&(unix.IN_MOVE_SELF|unix.IN_UNMOUNT) != 0 {
			w.set.lost = true // of the directories below it too
		}
		if mask&(unix.IN_DELETE_SELF|unix.IN_IGNORED) != 0 {
			w.set.remove(w.dir)
		}
	}
}

func loseTrack() {
	for _, all := range watchers {
		for _, w := range all {
			w.set.lost = true
		}
	}
}
