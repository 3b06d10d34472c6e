//go:build !purego

package kernel

import "unsafe"

//go:noescape
func prefetchRows(table *uint64, rowBytes int, rows *uint32, n int)

func prefetchVector(table []uint64, words int, rows []uint32) bool {
	if useAVX2 {
		prefetchRows(&table[0], 8*words, &rows[0], len(rows))
	}
	return useAVX2
}

//go:noescape
func prefetchLines(start *uint64, words int)

// PrefetchWords asks for some words that will soon be needed. It is only a hint.
func PrefetchWords(words []uint64) {
	if useAVX2 {
		prefetchLines(unsafe.SliceData(words), len(words))
	}
}
