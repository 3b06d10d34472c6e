package keys

import (
	"math/bits"
	"slices"

	"github.com/dsscan/dsscan/internal/mem"
)

const (
	digitBits = 11
	fewWords  = 24 // up to here, insertion beats counting
)

// A radix holds what one goroutine needs to sort words.
type radix struct {
	spare  []uint64
	counts *[2][1 << digitBits]uint32
}

// sort orders words whose bits below low already rise. It settles the most significant bits first,
// just enough of them to tell nearly all words apart, and goes on only among those still tied.
func (r *radix) sort(words []uint64, low uint) {
	if len(words) <= fewWords {
		insertionSort(words)
		return
	}
	if slices.IsSorted(words) {
		return
	}
	least, most := words[0], words[0]
	for _, w := range words {
		least, most = min(least, w), max(most, w)
	}
	base := least >> low << low
	varying, enough := uint(bits.Len64((most-base)>>low)), uint(bits.Len(uint(len(words))))
	top := min(varying, enough+5, 2*digitBits)
	shift := low + varying - top
	r.spare = mem.Reuse(r.spare, len(words))
	if r.counts == nil {
		r.counts = new([2][1 << digitBits]uint32)
	}
	if top <= min(enough, digitBits) {
		r.oneDigit(words, base, shift, top)
	} else {
		r.twoDigits(words, base, shift, top)
	}
	if shift == low {
		return
	}
	for i := 1; i < len(words); i++ {
		if words[i] > words[i-1] {
			continue
		}
		start, prefix := i-1, (words[i]-base)>>shift
		for start > 0 && (words[start-1]-base)>>shift == prefix {
			start--
		}
		for i < len(words) && (words[i]-base)>>shift == prefix {
			i++
		}
		r.sort(words[start:i], low)
	}
}

func (r *radix) oneDigit(words []uint64, base uint64, shift, width uint) {
	counts := &r.counts[0]
	clear(counts[:1<<width])
	for _, w := range words {
		counts[(w-base)>>(shift&63)%(1<<digitBits)]++
	}
	distribute(r.spare, words, counts, base, shift, width)
	copy(words, r.spare)
}

// twoDigits orders by one digit too wide for the cache, in two stable halves.
func (r *radix) twoDigits(words []uint64, base uint64, shift, width uint) {
	half := width / 2
	lower, upper, mask := &r.counts[0], &r.counts[1], uint64(1<<half-1)%(1<<digitBits)
	clear(lower[:1<<half])
	clear(upper[:1<<(width-half)])
	for _, w := range words {
		digits := (w - base) >> (shift & 63)
		lower[digits&mask]++
		upper[digits>>(half&63)%(1<<digitBits)]++
	}
	distribute(r.spare, words, lower, base, shift, half)
	distribute(words, r.spare, upper, base, shift+half, width-half)
}

func distribute(dst, src []uint64, counts *[1 << digitBits]uint32, base uint64, shift, width uint) {
	var total uint32
	for digit, n := range counts[:1<<width] {
		counts[digit], total = total, total+n
	}
	mask := uint64(1<<width-1) % (1 << digitBits)
	for _, w := range src {
		digit := (w - base) >> (shift & 63) & mask
		at := counts[digit]
		dst[at], counts[digit] = w, at+1
	}
}

func insertionSort(words []uint64) {
	for i := 1; i < len(words); i++ {
		w, j := words[i], i
		for ; j > 0 && words[j-1] > w; j-- {
			words[j] = words[j-1]
		}
		words[j] = w
	}
}

// Seek returns the index of the first word, from start on, that is at least bound. It doubles its
// step and then halves it, so a merge with a much smaller side skips most words.
func Seek(words []uint64, start int, bound uint64) int {
	step := 1
	for start+step <= len(words) && words[start+step-1] < bound {
		start, step = start+step, 2*step
	}
	for step /= 2; step > 0; step /= 2 {
		if start+step <= len(words) && words[start+step-1] < bound {
			start += step
		}
	}
	return start
}
