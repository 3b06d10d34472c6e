package input

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// DistinctNames names the nameless by position, and numbers repeats from 2. A name that is in the
// header is never given to another column.
func DistinctNames(header []string) []string {
	first := make(map[string]int, len(header))
	for i, name := range slices.Backward(header) {
		first[name] = i
	}
	names, repeats := make([]string, len(header)), map[string]int{}
	for i, name := range header {
		if name == "" {
			name = "column" + strconv.Itoa(i+1)
		}
		names[i] = name
		for owner, taken := first[name]; taken && owner != i; owner, taken = first[names[i]] {
			repeats[name]++
			names[i] = fmt.Sprintf("%s_%d", name, repeats[name]+1)
		}
		first[names[i]] = i
	}
	return names
}

// Spellings finds the names that are one column although files spell them in different cases.
// Those are all but the ones that some file has in two cases. The zero value knows no file.
type Spellings struct {
	clashes map[string]bool
}

// Add takes note of one file's distinct names.
func (s *Spellings) Add(names []string) {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		folded := strings.ToLower(name)
		if seen[folded] {
			if s.clashes == nil {
				s.clashes = map[string]bool{}
			}
			s.clashes[folded] = true
		}
		seen[folded] = true
	}
}

// Key returns the same text for all the names of one column.
func (s *Spellings) Key(name string) string {
	if folded := strings.ToLower(name); !s.clashes[folded] {
		return folded
	}
	return name
}
