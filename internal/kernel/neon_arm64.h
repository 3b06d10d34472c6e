// Go's assembler lacks this instruction, so it takes the registers' numbers.
// It shifts each 32-bit lane of Vn left by that of Vm, or right if that is negative, into Vd.
#define VUSHL_S4(m, n, d) WORD $(0x6ea04400 | (m)<<16 | (n)<<5 | (d))

// LOAD_WEIGHTS gives each byte of v the bit of its place among eight.
#define LOAD_WEIGHTS(scratch, v) \
	MOVD $0x8040201008040201, scratch \
	VDUP scratch, v.D2

// PACK_BITS turns four vectors, whose bytes are all ones or all zeros, into 64 bits at the bottom of a.
#define PACK_BITS(weights, a, b, c, d) \
	VAND  weights.B16, a.B16, a.B16 \
	VAND  weights.B16, b.B16, b.B16 \
	VAND  weights.B16, c.B16, c.B16 \
	VAND  weights.B16, d.B16, d.B16 \
	VADDP b.B16, a.B16, a.B16       \
	VADDP d.B16, c.B16, c.B16       \
	VADDP c.B16, a.B16, a.B16       \
	VADDP a.B16, a.B16, a.B16
