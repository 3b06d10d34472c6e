package store

// The process's descriptors are shared out in quarters, so that no work fails for want of one: to the files
// that scans hold, to those that a write fills, to connections, and to threads. A few are kept for the rest.

// spareDescriptors is one quarter.
func spareDescriptors() int { return descriptorLimit() / 4 }

// OpenAtOnce returns how many of the wanted files, or connections, one kind of work may have open.
func OpenAtOnce(wanted int) int { return min(wanted, max(spareDescriptors(), 1)) }

// Threads returns how many of the wanted threads may work at once. Each may have a file and a spill file open.
func Threads(wanted int) int {
	const kept = 8
	return min(wanted, max(spareDescriptors()-kept, 1))
}
