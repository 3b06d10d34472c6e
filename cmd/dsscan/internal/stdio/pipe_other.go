//go:build !linux

package stdio

import "os"

// GrowPipe does nothing on this system.
func GrowPipe(*os.File) {}
