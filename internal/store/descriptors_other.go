//go:build !unix

package store

import "math"

func descriptorLimit() int { return math.MaxInt32 }
