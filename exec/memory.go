package exec

import (
	"io/fs"
	"math"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/pbnjay/memory"
)

// DefaultMemoryLimit returns three fifths of the memory that the process may use: the least of the
// machine's, its container's, and the Go runtime's limit. The rest is left to the garbage
// collector, the page cache and the caller.
func DefaultMemoryLimit() int64 {
	return min(systemMemory(), debug.SetMemoryLimit(-1)) / 5 * 3
}

var systemMemory = sync.OnceValue(func() int64 {
	physical := int64(memory.TotalMemory())
	if physical <= 0 {
		physical = 4 << 30
	}
	return min(physical, cgroupLimit(os.DirFS("/")))
})

// cgroupLimit returns the tightest limit of the process's control group and of those above it,
// in either version of the interface. The package automemlimit would miss memory.high, past which
// the process is throttled.
func cgroupLimit(root fs.FS) int64 {
	limit := int64(math.MaxInt64)
	memberships, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(memberships)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 {
			continue
		}
		mount, files := "sys/fs/cgroup", []string{"memory.max", "memory.high"}
		if strings.Contains(","+fields[1]+",", ",memory,") {
			mount, files = "sys/fs/cgroup/memory", []string{"memory.limit_in_bytes"}
		} else if fields[1] != "" {
			continue
		}
		// In a container, the group's own directory may be mounted as the root.
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			for _, file := range files {
				text, _ := fs.ReadFile(root, path.Join(mount, group, file))
				if n, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil && n > 0 {
					limit = min(limit, n)
				}
			}
			if group == "/" {
				break
			}
		}
	}
	return limit
}
