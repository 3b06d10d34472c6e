//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// This follows snappyStepsPortable. Between steps, TAG is the byte at IN.

#define FIRST R1
#define OUT R2
#define IN R3
#define STEPS R4
#define TAG R5
#define OPERAND R6
#define OFFSET R7
#define LENGTH R8
#define FROM R9
#define LAST R10
#define AFTER R11
#define T1 R12
#define T2 R13
#define T3 R14
#define LENGTHS R15
#define HIGHS R16
#define MASKS R17
#define LEASTS R19
#define KEEPS R20
#define REPEATS R21

// FIND_SOURCE decodes the copy that has TAG and OPERAND, as if it were to OUT.
#define FIND_SOURCE(outside) \
	MOVWU (MASKS)(TAG<<2), OFFSET \
	MOVWU (HIGHS)(TAG<<2), T1     \
	MOVBU (LENGTHS)(TAG), LENGTH  \
	AND   OPERAND, OFFSET         \
	ADD   T1, OFFSET              \
	SUB   OFFSET, OUT, FROM       \
	CMP   FIRST, FROM             \
	BLO   outside

// PASS_COPY moves on past the copy whose operand is at AFTER.
#define PASS_COPY \
	ADD   LENGTH, OUT      \
	AND   $3, TAG, T1      \
	ADD   T1, AFTER, IN    \
	LSLW  $3, TAG          \
	LSRW  TAG, OPERAND, T1 \
	MOVBU T1, TAG          \
	SUBS  $1, STEPS        \
	BEQ   done

// MERGE sets T1 to the first word of a pair: its literal, and then the bytes of T1 that follow.
#define MERGE \
	MOVD 1(IN), T3              \
	MOVD (KEEPS)(LAST<<3), FROM \
	EOR  T1, T3                 \
	AND  FROM, T3               \
	EOR  T3, T1

// func snappyStepsNEON(t *snappyTables, first, d, s *byte, steps int) (nextD, nextS *byte, left int)
TEXT ·snappyStepsNEON(SB), NOSPLIT, $0-64
	MOVD  t+0(FP), R0
	MOVD  first+8(FP), FIRST
	MOVD  d+16(FP), OUT
	MOVD  s+24(FP), IN
	MOVD  steps+32(FP), STEPS
	ADD   $snappyTables_length, R0, LENGTHS
	ADD   $snappyTables_high, R0, HIGHS
	ADD   $snappyTables_mask, R0, MASKS
	ADD   $snappyTables_least, R0, LEASTS
	ADD   $snappyTables_keep, R0, KEEPS
	ADD   $snappyTables_repeat, R0, REPEATS
	MOVBU (IN), TAG

step:
	TST $3, TAG
	BEQ pair

copy:
	ADD   $1, IN, AFTER
	MOVWU 1(IN), OPERAND
	FIND_SOURCE(done)
	MOVWU (LEASTS)(TAG<<2), T1
	CMP   T1, OFFSET
	BLO   rareCopy
	FMOVQ (FROM), F0
	FMOVQ F0, (OUT)

copyDone:
	PASS_COPY
	TST $3, TAG
	BNE copy

pair:
	LSR   $2, TAG, LAST
	CMP   $8, LAST
	BHS   literal
	ADD   $3, IN, AFTER
	ADD   LAST, AFTER
	MOVBU -1(AFTER), TAG
	MOVWU (AFTER), OPERAND
	FIND_SOURCE(literal)
	ADD   LAST, LENGTH
	ADD   $1, LENGTH
	CMP   LENGTH, OFFSET
	BLO   repeatingPair
	CMP   $16, LENGTH
	BHI   literal
	LDP   (FROM), (T1, T2)
	MERGE
	STP   (T1, T2), (OUT)
	PASS_COPY
	TST   $3, TAG
	BEQ   pair
	JMP   copy

repeatingPair:
	CMP  $8, OFFSET
	BHI  literal
	CMP  LAST, OFFSET
	BLS  literal
	CMP  $64, LENGTH
	BHI  literal
	MOVD (FROM), T1
	MERGE
	JMP  spread

literal:
	FMOVQ 1(IN), F0
	FMOVQ F0, (OUT)
	CMP   $16, LAST
	BHS   longLiteral

literalDone:
	ADD     LAST, OUT
	ADD     $1, OUT
	ADD     LAST, IN
	MOVBU.W 2(IN), TAG
	SUBS    $1, STEPS
	BNE     step

done:
	MOVD OUT, nextD+40(FP)
	MOVD IN, nextS+48(FP)
	MOVD STEPS, left+56(FP)
	RET

longLiteral:
	CMP  $60, LAST
	BHS  done
	ADD  $1, IN, FROM
	VLD1 (FROM), [V0.B16, V1.B16, V2.B16, V3.B16]
	VST1 [V0.B16, V1.B16, V2.B16, V3.B16], (OUT)
	JMP  literalDone

rareCopy:
	CMP   $16, OFFSET
	BLO   overlap

longCopy:
	FMOVQ (FROM), F0
	FMOVQ F0, (OUT)
	FMOVQ 16(FROM), F0
	FMOVQ F0, 16(OUT)
	FMOVQ 32(FROM), F0
	FMOVQ F0, 32(OUT)
	FMOVQ 48(FROM), F0
	FMOVQ F0, 48(OUT)
	JMP   copyDone

overlap:
	CBZ  OFFSET, farCopy
	MOVD (FROM), T1
	CMP  $8, OFFSET
	BLS  spread
	MOVD ZR, T2

words:
	MOVD (FROM)(T2), T1
	MOVD T1, (OUT)(T2)
	ADD  $8, T2
	CMP  LENGTH, T2
	BLO  words
	JMP  copyDone

// The rest of a copy with a four-byte offset passes for one with a two-byte offset.
farCopy:
	AND     $3, TAG, T1
	CMP     $3, T1
	BNE     done
	CMP     $16, OPERAND
	BLO     done
	SUB     OPERAND, FROM
	CMP     FIRST, FROM
	BLT     done
	MOVWU.W 2(AFTER), OPERAND
	MOVD    $2, TAG
	JMP     longCopy

// The first OFFSET bytes of T1 repeat.
spread:
	SUB   $1, OFFSET, T3
	MOVD  (KEEPS)(T3<<3), T2
	AND   T2, T1
	MOVD  (REPEATS)(T3<<3), T2
	MUL   T2, T1
	MOVD  ZR, T2
	TST   T3, OFFSET
	BNE   repeat
	VDUP  T1, V0.D2
	FSTPQ (F0, F0), (OUT)
	FSTPQ (F0, F0), 32(OUT)
	JMP   copyDone

repeat:
	MOVD T1, (OUT)(T2)
	ADD  OFFSET, T2
	CMP  LENGTH, T2
	BLO  repeat
	JMP  copyDone
