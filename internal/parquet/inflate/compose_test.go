package inflate

import (
	"encoding/binary"
	"hash/crc32"
	"math/rand/v2"
	"slices"
)

// composer writes valid streams that no compressor would: the codes have random shapes, and the
// longest are used as often as the shortest.
type composer struct {
	*rand.Rand
	packed, plain []byte
	at            int
}

func (c *composer) put(value, size int) {
	for i := range size {
		if c.at%8 == 0 {
			c.packed = append(c.packed, 0)
		}
		c.packed[c.at/8] |= byte(value >> i & 1 << (c.at % 8))
		c.at++
	}
}

// writerOf returns a function that writes a symbol in the code of these sizes.
func (c *composer) writerOf(sizes []int) func(symbol int) {
	codes, next := make([]int, len(sizes)), 0
	for size := 1; size <= maxCodeSize; size, next = size+1, 2*next {
		for symbol := range sizes {
			if sizes[symbol] == size {
				codes[symbol], next = next, next+1
			}
		}
	}
	return func(symbol int) {
		for i := sizes[symbol] - 1; i >= 0; i-- {
			c.put(codes[symbol]>>i, 1)
		}
	}
}

// shape returns the sizes of a complete code for the used symbols out of n, or one bit for a lone symbol.
func (c *composer) shape(n int, used []int, most int) []int {
	leaves := []int{1, 1}
	for deep := c.Float64(); len(leaves) < len(used); {
		i := c.IntN(len(leaves))
		if c.Float64() < deep {
			i = len(leaves) - 1
		}
		if leaves[i] < most {
			leaves[i]++
			leaves = append(leaves, leaves[i])
		}
	}
	sizes := make([]int, n)
	for i, symbol := range used {
		sizes[symbol] = leaves[i]
	}
	return sizes
}

// header starts a dynamic block.
func (c *composer) header(letters, distances []int) {
	c.put(2, 2)
	c.put(len(letters)-257, 5)
	c.put(len(distances)-1, 5)
	c.put(19-4, 4)
	sizeSizes := c.shape(19, c.Perm(19), 7)
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15} {
		c.put(sizeSizes[symbol], 3)
	}
	write := c.writerOf(sizeSizes)
	for _, size := range slices.Concat(letters, distances) {
		write(size)
	}
}

func (c *composer) fixedHeader() (letter, distance func(int)) {
	c.put(1, 2)
	letters := slices.Repeat([]int{8}, 288)
	copy(letters[144:], slices.Repeat([]int{9}, 112))
	copy(letters[256:], slices.Repeat([]int{7}, 24))
	return c.writerOf(letters), c.writerOf(slices.Repeat([]int{5}, 32))
}

// rangeOf returns the least value of a length or distance symbol, counted from 0, and its extra bits.
func rangeOf(symbol, group int) (least, extra int) {
	if symbol < group {
		return symbol, 0
	}
	extra = symbol/group - 1
	return (group + symbol%group) << extra, extra
}

func (c *composer) block() {
	if c.IntN(4) == 0 {
		size := c.IntN(2) * c.IntN(40_000)
		c.put(0, 2)
		c.put(0, -c.at&7)
		c.put(size, 16)
		c.put(^size, 16)
		data := noise(c.Rand, size)
		c.packed, c.plain, c.at = append(c.packed, data...), append(c.plain, data...), c.at+8*size
		return
	}
	letters := slices.DeleteFunc(c.Perm(maxLetters)[:2+c.IntN(maxLetters-1)], func(s int) bool { return s == 256 })
	distances := c.Perm(maxDistances)[:c.IntN(maxDistances+1)]
	var letter, distance func(int)
	if c.IntN(4) == 0 {
		letter, distance = c.fixedHeader()
	} else {
		l, d := c.shape(maxLetters, append(letters, 256), maxCodeSize), c.shape(maxDistances, distances, maxCodeSize)
		c.header(l, d)
		letter, distance = c.writerOf(l), c.writerOf(d)
		// Runs of these sizes use up the most bits between two loads.
		widest := slices.DeleteFunc(slices.Clone(letters), func(s int) bool {
			return l[s] != shortBits && l[s] != maxCodeSize
		})
		if len(widest) > 0 && c.IntN(2) == 0 {
			letters = widest
		}
	}
	for range c.IntN(500) {
		if symbol := letters[c.IntN(len(letters))]; symbol < 256 {
			letter(symbol)
			c.plain = append(c.plain, byte(symbol))
		} else if len(distances) > 0 {
			c.match(symbol, distances[c.IntN(len(distances))], letter, distance)
		}
	}
	letter(256)
}

// match writes nothing if it would reach before the start.
func (c *composer) match(lengthSymbol, distanceSymbol int, letter, distance func(int)) {
	length, lengthBits := rangeOf(lengthSymbol-257, 4)
	if lengthSymbol == 285 {
		length, lengthBits = 255, 0
	}
	back, backBits := rangeOf(distanceSymbol, 2)
	length, back = length+c.IntN(1<<lengthBits), back+c.IntN(1<<backBits)
	if back >= len(c.plain) {
		return
	}
	letter(lengthSymbol)
	c.put(length, lengthBits)
	distance(distanceSymbol)
	c.put(back, backBits)
	for range length + 3 {
		c.plain = append(c.plain, c.plain[len(c.plain)-back-1])
	}
}

func (c *composer) member() []byte {
	out := slices.Concat([]byte(plainHeader), make([]byte, 6), c.packed)
	out = binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(c.plain))
	return binary.LittleEndian.AppendUint32(out, uint32(len(c.plain)))
}

func compose(r *rand.Rand) (packed, plain []byte) {
	c := composer{Rand: r}
	for range r.IntN(5) {
		c.put(0, 1)
		c.block()
	}
	c.put(1, 1)
	c.block()
	return c.member(), c.plain
}
