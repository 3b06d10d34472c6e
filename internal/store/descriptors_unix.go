//go:build unix

package store

import (
	"math"
	"syscall"
)

// descriptorLimit asks each time, since a program may change it.
func descriptorLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}
