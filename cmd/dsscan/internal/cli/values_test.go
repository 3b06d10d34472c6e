package cli

import (
	"slices"
	"testing"
)

func TestParseSize(t *testing.T) {
	for text, want := range map[string]int64{
		"1000": 1000, "12B": 12, "256MiB": 256 << 20, "1.5 gib": 3 << 29, "2GB": 2e9, "4k": 4096, "1Ti": 1 << 40,
		"": 0, "0": 0, "-1MiB": 0, "MiB": 0, "1XB": 0, "1Mx": 0, "NaN": 0, "inf": 0, "1e30": 0,
	} {
		if got, err := parseSize(text); got != want || (err != nil) != (want == 0) {
			t.Errorf("parseSize(%q) = %d, %v; want %d", text, got, err, want)
		}
	}
}

func TestSplitNames(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b c":                {"a", "b c"},
		"`a,b`,\"c \"\"d\"\"\"": {"a,b", `c "d"`},
		"a,,b":                  nil,
		"":                      nil,
	} {
		if got, err := splitNames(text); !slices.Equal(got, want) || (err != nil) != (want == nil) {
			t.Errorf("splitNames(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}
