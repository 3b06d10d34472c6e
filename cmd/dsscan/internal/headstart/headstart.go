// Package headstart uses the milliseconds in which Go initialises the libraries on one core: on
// another, it has the system supply the heap that they fill and the first buffers, whose page faults
// are a third of a short query.
//
// It imports little, so that it is initialised among the first packages.
package headstart

import (
	"runtime"
	"sync/atomic"
)

var (
	ready atomic.Pointer[[]byte]
	taken atomic.Bool
)

func init() {
	runtime.MemProfileRate = 0 // or each large allocation costs a stack trace
	go prepare()
}

// Memory ends the preparing, and returns the memory for buffers, if there is any yet. Later calls return nothing.
func Memory() []byte {
	if memory := ready.Load(); !taken.Swap(true) && memory != nil {
		return *memory
	}
	return nil
}
