package decode

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/parquet/meta"
)

var errALP = meta.Corruptf("an ALP-encoded page is malformed")

// alp reads floats stored as bit-packed integers and two powers of ten, in vectors that each
// list the values for which that is not exact.
type alp[T float32 | float64] struct {
	body    []byte // the vectors' offsets, and then the vectors
	size    int    // values in a vector
	left    int
	vectors int // read so far
	buffer  []T
	ready   []T
}

func newALP[T float32 | float64](page []byte) (Decoder, error) {
	const headerBytes = 7
	if len(page) < headerBytes || page[2] < 3 || page[2] > 15 {
		return nil, errALP
	}
	if page[0] != 0 || page[1] != 0 {
		return nil, meta.Unsupportedf("ALP mode %d with integer encoding %d", page[0], page[1])
	}
	return &alp[T]{body: page[headerBytes:], size: 1 << page[2], left: int(binary.LittleEndian.Uint32(page[3:]))}, nil
}

func (d *alp[T]) Read(n int, scratch *Scratch) (Block, error) {
	values := scratch.bytes(n * int(unsafe.Sizeof(T(0))))
	for dst := arrow.GetData[T](values)[:n]; len(dst) > 0; {
		if len(d.ready) == 0 {
			if err := d.nextVector(); err != nil {
				return Block{}, err
			}
		}
		taken := copy(dst, d.ready)
		dst, d.ready = dst[taken:], d.ready[taken:]
	}
	return Block{Data: values}, nil
}

func (d *alp[T]) nextVector() error {
	width, n := int(unsafe.Sizeof(T(0))), min(d.size, d.left)
	if n == 0 || 4*d.vectors+4 > len(d.body) {
		return errShort
	}
	offset := int(binary.LittleEndian.Uint32(d.body[4*d.vectors:]))
	if offset+5+width > len(d.body) {
		return errALP
	}
	head, packed := d.body[offset:], d.body[offset+5+width:]
	exponent, factor, exceptions := int(head[0]), int(head[1]), int(binary.LittleEndian.Uint16(head[2:]))
	base, bits := wideBits(head[4:], 0, 8*width), int(head[4+width])
	packedBytes := (n*bits + 7) / 8
	if exponent > 18 || factor > exponent || bits > 8*width || packedBytes+exceptions*(2+width) > len(packed) {
		return errALP
	}
	if d.buffer == nil {
		d.buffer = make([]T, n)
	}
	d.ready, d.left, d.vectors = d.buffer[:n], d.left-n, d.vectors+1
	// These powers are exact, so their inverses are correctly rounded, as the encoding demands.
	up, down, spare := T(math.Pow10(factor)), T(1/math.Pow10(exponent)), 64-8*width
	for i := range d.ready {
		number := int64(base+wideBits(packed, i*bits, bits)) << spare >> spare
		d.ready[i] = T(number) * up * down
	}
	positions, originals := packed[packedBytes:], packed[packedBytes+2*exceptions:]
	for i := range exceptions {
		at := int(binary.LittleEndian.Uint16(positions[2*i:]))
		if at >= n {
			return errALP
		}
		copy(arrow.GetBytes(d.ready[at:at+1]), originals[i*width:])
	}
	return nil
}
