//go:build !windows

// Package stdio is what differs between systems in pipes and terminals.
package stdio

import (
	"errors"
	"os"
	"syscall"
)

// IsClosedPipe reports whether a write failed because its reader has gone.
func IsClosedPipe(err error) bool { return errors.Is(err, syscall.EPIPE) }

// EnableEscapes reports whether a terminal will obey escape codes.
func EnableEscapes(*os.File) bool { return true }
