//go:build !purego

#include "textflag.h"
#include "neon_arm64.h"

// PROBE points cursor at the haystack's byte for the next of the places, and fills wanted with the needle's.
#define PROBE(cursor, wanted) \
	MOVD.P 8(R2), cursor    \
	MOVBU  (R1)(cursor), R8 \
	VDUP   R8, wanted.B16   \
	ADD    R0, cursor

// COMPARE compares the next 64 bytes with the wanted one.
#define COMPARE(cursor, wanted, a, b, c, d) \
	VLD1.P 64(cursor), [a.B16, b.B16, c.B16, d.B16] \
	VCMEQ  wanted.B16, a.B16, a.B16                 \
	VCMEQ  wanted.B16, b.B16, b.B16                 \
	VCMEQ  wanted.B16, c.B16, c.B16                 \
	VCMEQ  wanted.B16, d.B16, d.B16

// NARROW keeps, of the positions in V0 to V3, those that another probe also fits.
#define NARROW(cursor, wanted) \
	COMPARE(cursor, wanted, V4, V5, V6, V7) \
	VAND V4.B16, V0.B16, V0.B16             \
	VAND V5.B16, V1.B16, V1.B16             \
	VAND V6.B16, V2.B16, V2.B16             \
	VAND V7.B16, V3.B16, V3.B16

// func indexProbeNEON(haystack, needle *byte, places *[4]int, blocks int) (skipped int, found uint64)
TEXT ·indexProbeNEON(SB), NOSPLIT, $0-48
	MOVD haystack+0(FP), R0
	MOVD needle+8(FP), R1
	MOVD places+16(FP), R2
	MOVD blocks+24(FP), R3
	PROBE(R4, V16)
	PROBE(R5, V17)
	PROBE(R6, V18)
	PROBE(R7, V19)
	MOVD R3, R9            // the blocks that are left

block:
	COMPARE(R4, V16, V0, V1, V2, V3)
	NARROW(R5, V17)
	NARROW(R6, V18)
	NARROW(R7, V19)
	VORR  V0.B16, V1.B16, V4.B16
	VORR  V2.B16, V3.B16, V5.B16
	VORR  V4.B16, V5.B16, V4.B16
	VADDP V4.B16, V4.B16, V4.B16
	VMOV  V4.D[0], R8
	CBNZ  R8, done
	SUBS  $1, R9
	BNE   block

done:
	LOAD_WEIGHTS(R8, V4)
	PACK_BITS(V4, V0, V1, V2, V3)
	SUB   R9, R3
	LSL   $6, R3
	MOVD  R3, skipped+32(FP)
	FMOVD F0, found+40(FP)
	RET
