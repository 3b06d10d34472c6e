//go:build !purego

#include "textflag.h"
#include "neon_arm64.h"

// func unpackNEON(dst *uint32, src *byte, groups, width int, layout *groupLayout)
TEXT ·unpackNEON(SB), NOSPLIT, $0-40
	MOVD dst+0(FP), R0
	MOVD src+8(FP), R1
	MOVD groups+16(FP), R2
	MOVD width+24(FP), R3
	MOVD layout+32(FP), R4
	VLD1 (R4), [V4.B16, V5.B16, V6.B16, V7.B16]
	MOVD $1, R4
	LSL  R3, R4
	SUB  $1, R4
	VDUP R4, V8.S4                              // a code's mask
	LSR  $1, R3, R4                             // bytes up to the fifth code,
	SUB  R4, R3                                 // and from it to the next group

group:
	VLD1.P (R1)(R4), [V0.B16]
	VLD1.P (R1)(R3), [V1.B16]
	VTBL   V4.B16, [V0.B16], V0.B16
	VTBL   V5.B16, [V1.B16], V1.B16
	VUSHL_S4(6, 0, 0)
	VUSHL_S4(7, 1, 1)
	VAND   V8.B16, V0.B16, V0.B16
	VAND   V8.B16, V1.B16, V1.B16
	VST1.P [V0.S4, V1.S4], 32(R0)
	SUBS   $1, R2
	BNE    group
	RET

// func largestNEON(codes *uint32, blocks int) uint32
TEXT ·largestNEON(SB), NOSPLIT, $0-20
	MOVD codes+0(FP), R0
	MOVD blocks+8(FP), R1
	VLD1 (R0), [V0.S4, V1.S4, V2.S4, V3.S4]

block:
	VLD1.P 64(R0), [V4.S4, V5.S4, V6.S4, V7.S4]
	VUMAX  V4.S4, V0.S4, V0.S4
	VUMAX  V5.S4, V1.S4, V1.S4
	VUMAX  V6.S4, V2.S4, V2.S4
	VUMAX  V7.S4, V3.S4, V3.S4
	SUBS   $1, R1
	BNE    block

	VUMAX V1.S4, V0.S4, V0.S4
	VUMAX V3.S4, V2.S4, V2.S4
	VUMAX V2.S4, V0.S4, V0.S4
	VEXT  $8, V0.B16, V0.B16, V1.B16
	VUMAX V1.S4, V0.S4, V0.S4
	VEXT  $4, V0.B16, V0.B16, V1.B16
	VUMAX V1.S4, V0.S4, V0.S4
	VMOV  V0.S[0], R0
	MOVW  R0, ret+16(FP)
	RET

// LOOK_UP narrows the next 16 codes to bytes. It finds the byte of the flags, in V16 and V17, that has
// each one's bit, and tests that bit.
#define LOOK_UP(found) \
	VLD1.P 64(R1), [V4.S4, V5.S4, V6.S4, V7.S4] \
	VUZP1  V5.H8, V4.H8, V4.H8                  \
	VUZP1  V7.H8, V6.H8, V6.H8                  \
	VUZP1  V6.B16, V4.B16, V4.B16               \
	VUSHR  $3, V4.B16, V5.B16                   \
	VTBL   V5.B16, [V16.B16, V17.B16], V5.B16   \
	VAND   V19.B16, V4.B16, V4.B16              \
	VTBL   V4.B16, [V18.B16], V4.B16            \
	VCMTST V4.B16, V5.B16, found.B16

// func lookUpNEON(dst *uint64, codes *uint32, words int, flags *[4]uint64)
TEXT ·lookUpNEON(SB), NOSPLIT, $0-32
	MOVD  dst+0(FP), R0
	MOVD  codes+8(FP), R1
	MOVD  words+16(FP), R2
	MOVD  flags+24(FP), R3
	VLD1  (R3), [V16.B16, V17.B16]
	LOAD_WEIGHTS(R3, V18)
	VMOVI $7, V19.B16

word:
	LOOK_UP(V0)
	LOOK_UP(V1)
	LOOK_UP(V2)
	LOOK_UP(V3)
	PACK_BITS(V18, V0, V1, V2, V3)
	FMOVD.P F0, 8(R0)
	SUBS    $1, R2
	BNE     word
	RET
