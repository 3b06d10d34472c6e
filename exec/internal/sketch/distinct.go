// Package sketch summarises any number of values in bounded memory.
//
// The zero value of each sketch is empty. A sketch goes to words with Append, and any other, in any
// process, takes those in with Merge.
package sketch

import (
	"math"
	"math/bits"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/column"
)

const (
	// ExactDistinct is the most hashes that a Distinct counts one by one.
	ExactDistinct = 1024

	indexBits     = 14
	registers     = 1 << indexBits
	registerWords = registers / 8
)

// A Distinct counts different hashes. Past ExactDistinct it is a HyperLogLog of 16 KiB, whose
// standard error is 0.8%. The count does not depend on the order of adding and merging.
type Distinct struct {
	words []uint64 // a set, by open addressing and at most half full; or the registers
	held  int      // in the set; -1 for registers
}

// Hash mixes a word well enough for Add, even if the words differ only in a few high bits.
func Hash(word uint64) uint64 { return rowkey.Mix(rowkey.Mix(word ^ word>>32)) }

// Add takes a hash whose bits are all well mixed.
func (d *Distinct) Add(hash uint64) {
	if d.held < 0 {
		register := &column.Cast[uint8](d.words)[hash>>(64-indexBits)]
		*register = max(*register, uint8(bits.LeadingZeros64(hash<<indexBits|1<<(indexBits-1))+1))
		return
	}
	if d.words == nil {
		d.words = make([]uint64, 4)
	}
	if hash == 0 { // which marks a free slot
		hash = 0x9E37_79B9_7F4A_7C15
	}
	mask := uint64(len(d.words) - 1)
	at := hash & mask
	for ; d.words[at] != 0; at = (at + 1) & mask {
		if d.words[at] == hash {
			return
		}
	}
	d.words[at] = hash
	d.held++
	if d.held > ExactDistinct {
		d.become(Distinct{make([]uint64, registerWords), -1})
	} else if 2*d.held > len(d.words) {
		d.become(Distinct{words: make([]uint64, 2*len(d.words))})
	}
}

// become moves the set's hashes into a larger, empty sketch.
func (d *Distinct) become(larger Distinct) {
	for _, hash := range d.words {
		if hash != 0 {
			larger.Add(hash)
		}
	}
	*d = larger
}

// Bytes returns the memory in use.
func (d *Distinct) Bytes() int { return 8 * len(d.words) }

// Append appends the hashes, or else the registers, which take more words.
func (d *Distinct) Append(dst []uint64) []uint64 {
	for _, word := range d.words {
		if word != 0 || d.held < 0 {
			dst = append(dst, word)
		}
	}
	return dst
}

// Merge adds what Append gave.
func (d *Distinct) Merge(words []uint64) {
	if len(words) != registerWords {
		for _, hash := range words {
			d.Add(hash)
		}
		return
	}
	if d.held >= 0 {
		d.become(Distinct{make([]uint64, registerWords), -1})
	}
	ours := column.Cast[uint8](d.words)
	for i, register := range column.Cast[uint8](words) {
		ours[i] = max(ours[i], register)
	}
}

// Count estimates the different hashes by Ertl's improved estimator, which needs no table of biases.
// It leaves out the term for full registers, which would take some 2⁵⁰ values.
func (d *Distinct) Count() int64 {
	if d.held >= 0 {
		return int64(d.held)
	}
	var having [256]int
	for _, register := range column.Cast[uint8](d.words) {
		having[register]++
	}
	var sum float64
	for value := 64; value > 0; value-- {
		sum = (sum + float64(having[value])) / 2
	}
	sum += registers * sigma(float64(having[0])/registers)
	return max(int64(math.Round(registers*registers/(2*math.Ln2)/sum)), ExactDistinct+1)
}

// sigma is x + Σ x^(2^k)·2^(k-1), for k from 1.
func sigma(x float64) float64 {
	sum := x
	for weight, before := 1.0, -1.0; sum != before; weight *= 2 {
		x *= x
		sum, before = sum+x*weight, sum
	}
	return sum
}
