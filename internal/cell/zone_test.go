package cell

import "testing"

func TestSameZone(t *testing.T) {
	groups := [][]string{
		{"UTC", "Etc/UTC", "+00:00", "-0000", "Z", "GMT", "Zulu"},
		{"America/New_York", "US/Eastern"},
		{"America/Detroit"},
		{"Europe/London"},
		{"+01:00", "+0100", "Etc/GMT-1"},
		{"Mars/Olympus"},
		{"Mars/Gale"},
	}
	for i, these := range groups {
		for j, those := range groups {
			for _, a := range these {
				for _, b := range those {
					if SameZone(a, b) != (i == j) {
						t.Errorf("SameZone(%s, %s) is %v", a, b, i != j)
					}
				}
			}
		}
	}
}
