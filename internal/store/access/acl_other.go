//go:build !linux

package access

import "os"

func copyACL(string, *os.File) bool { return true }
