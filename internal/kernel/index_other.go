//go:build !amd64 || purego

package kernel

func indexIsFast() bool { return false }

func (*Needle) probe([]byte, int) (skipped int, found uint64) { return 0, 0 }
