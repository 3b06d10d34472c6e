package kernel

//go:generate go run -C gen ./prefetch -out ../prefetch_amd64.s -pkg kernel

// CachedBytes is the size up to which a table is likely to be in a core's own cache.
const CachedBytes = 512 << 10

// Prefetch brings some rows of a table into the cache, so that their misses overlap.
// Each row has that many words.
func Prefetch(table []uint64, words int, rows []uint32) {
	if 8*len(table) > CachedBytes && len(rows) > 0 && !prefetchVector(table, words, rows) {
		touch(table, words, rows)
	}
}

//go:noinline
func touch(table []uint64, words int, rows []uint32) (seen uint64) {
	for _, row := range rows {
		seen |= table[int(row)*words]
	}
	return seen
}
