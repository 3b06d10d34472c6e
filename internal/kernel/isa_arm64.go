//go:build !purego

package kernel

import "os"

// Every arm64 processor has NEON. DSSCAN_ISA=go turns the assembly off.
var useNEON = os.Getenv("DSSCAN_ISA") != "go"
