package write

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"unicode"
)

// namesInPlaceOf returns n names that sort where a file's does, since a write never reuses a live name.
// The next generation of part-3.parquet is part-3.r1.parquet, or part-3.r1-1.parquet and so on if it is split.
func namesInPlaceOf(name string, n int, taken func(name string) bool) []string {
	marker, end := placeOfGeneration(name)
	stem, generation := name[:end], uint64(0)
	if at := strings.LastIndex(stem, marker); at >= 0 {
		if earlier, err := strconv.ParseUint(stem[at+len(marker):], 10, 32); err == nil {
			stem, generation = stem[:at], earlier
		}
	}
	names := make([]string, 0, n)
	for generation++; len(names) < n; {
		piece := ""
		if n > 1 {
			piece = fmt.Sprint("-", len(names)+1)
		}
		next := fmt.Sprint(stem, marker, generation, piece, name[end:])
		names = append(names, next)
		if taken(next) {
			names, generation = names[:0], generation+1
		}
	}
	return names
}

// placeOfGeneration leaves a name's extensions as they are, since they tell a query that it is data.
// In a name such as part-0.c000 or a.parquet.gzip, a further dot would count as one.
func placeOfGeneration(name string) (marker string, at int) {
	if stem, ok := strings.CutSuffix(name, ".parquet"); ok {
		return ".r", len(stem)
	}
	for {
		extension := filepath.Ext(name)
		if len(extension) < 2 || !unicode.IsLetter(rune(extension[1])) {
			return "-r", len(name)
		}
		name = strings.TrimSuffix(name, extension)
	}
}
