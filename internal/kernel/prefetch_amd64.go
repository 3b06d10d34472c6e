//go:build !purego

package kernel

//go:noescape
func prefetchRows(table *uint64, rowBytes int, rows *uint32, n int)

func prefetchVector(table []uint64, words int, rows []uint32) bool {
	if useAVX2 {
		prefetchRows(&table[0], 8*words, &rows[0], len(rows))
	}
	return useAVX2
}
