//go:build !linux

package commit

import "os"

func startWriteback(_ *os.File, _, to int64) int64 { return to }
