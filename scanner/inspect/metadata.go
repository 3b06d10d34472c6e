package inspect

import (
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"
)

// mostValues bounds what is kept of a key that has another value in each of very many files.
const mostValues = 100

// addMetadata takes the entries of one file's footer.
func (t *tally) addMetadata(path string, keys, values []string) {
	for i, key := range keys {
		entry := Metadata{Key: strings.Clone(key), Value: new(values[i]), First: path}
		if !utf8.ValidString(values[i]) {
			entry.Value, entry.Base64 = new(base64.StdEncoding.EncodeToString([]byte(values[i]))), true
		}
		known := t.metadataAt[key]
		at := slices.IndexFunc(known, func(at int) bool {
			other := t.Metadata[at]
			return other.Value == nil || *other.Value == *entry.Value && other.Base64 == entry.Base64
		})
		if at < 0 {
			if len(known) == mostValues {
				entry.Value, entry.Base64 = nil, false
			}
			at, known = len(known), append(known, len(t.Metadata))
			t.metadataAt[entry.Key], t.Metadata = known, append(t.Metadata, entry)
		}
		t.Metadata[known[at]].Files++
	}
}

// groupMetadata puts the values of each key together.
func (t *tally) groupMetadata() {
	slices.SortStableFunc(t.Metadata, func(a, b Metadata) int { return t.metadataAt[a.Key][0] - t.metadataAt[b.Key][0] })
}
