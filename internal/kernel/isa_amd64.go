//go:build !purego

package kernel

import (
	"os"

	"golang.org/x/sys/cpu"
)

// useAVX2 also vouches for BMI1, BMI2 and POPCNT. DSSCAN_ISA=go turns the assembly off.
var useAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 && cpu.X86.HasPOPCNT &&
	os.Getenv("DSSCAN_ISA") != "go"

// UsesAVX2 lets assembly in another package follow the same switch.
func UsesAVX2() bool { return useAVX2 }
