package model

import "testing"

// Seeds returns how many seeds a test tries: n, or a tenth of that with -short.
func Seeds(n int) int {
	if testing.Short() {
		return min(n, max(2, n/10))
	}
	return n
}
