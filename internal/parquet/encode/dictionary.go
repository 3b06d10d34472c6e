package encode

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack/unsafecast"
	pq "github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"
)

const (
	// dictionaryBytes bounds a dictionary page, which a reader must decode to read any row.
	dictionaryBytes = 2 << 20
	// categoryBytes bounds one that cannot be done without.
	categoryBytes = 1 << 30
	// sampleSize values are looked at to tell whether a dictionary is worth trying.
	sampleSize = 4096
	// denseRange is the widest range of integers that is numbered by a table without hashing.
	denseRange = 1 << 19

	golden = 0x9e3779b97f4a7c15
	mixer  = 0xc2b2ae3d27d4eb4f
)

// A dictionary numbers a chunk's distinct values. The table that groups rows could too, but takes
// twice as long for numbers.
type dictionary struct {
	entries values
	codes   []uint32 // one for each value of the chunk
	limit   int      // of the entries' bytes

	table  []uint32 // open addressing: a code plus one, or zero
	shift  uint     // of a hash, to index the table
	keys   []key    // one for each entry of bytes
	sample values
}

// build reports false if the values are better stored plain. low and high bound integers.
func (d *dictionary) build(leaf *Leaf, v *values, low, high []byte) bool {
	d.limit = leaf.dictionaryLimit()
	if leaf.categorical {
		return d.number(v)
	}
	if leaf.physical == pq.Boolean || v.n == 0 {
		return false
	}
	fits, always := false, leaf.storage.Encoding == "dict"
	switch isInteger := leaf.physical == pq.Int32 || leaf.physical == pq.Int64; {
	case isInteger && v.width == 4 && numberDense[uint32](d, v, low, high),
		isInteger && v.width == 8 && numberDense[uint64](d, v, low, high):
		fits = d.entries.plainBytes(0, d.entries.n) <= dictionaryBytes
	default:
		fits = (always || !d.looksUnique(v)) && d.number(v)
	}
	return fits && d.pays(leaf, v.plainBytes(0, v.n))
}

func (l *Leaf) dictionaryLimit() int {
	if l.categorical {
		return categoryBytes
	}
	return dictionaryBytes
}

// pays reports whether to store the entries and the codes. Plain pages compress better, so a small gain is none.
func (d *dictionary) pays(leaf *Leaf, plainBytes int) bool {
	coded := d.entries.plainBytes(0, d.entries.n) + len(d.codes)*bits.Len(uint(d.entries.n))/8
	return leaf.categorical || leaf.storage.Encoding == "dict" || coded < plainBytes*3/4
}

// looksUnique judges from a sample whether there are far too many distinct values.
func (d *dictionary) looksUnique(v *values) bool {
	stride := v.n / sampleSize
	if stride < 8 {
		return false
	}
	d.sample.reset(v.width)
	d.sample.n = sampleSize
	for i := range sampleSize {
		jitter := uint64(i) * golden
		jitter = (jitter ^ jitter>>32) * mixer >> 33 // so that no period in the data hides its repeats
		d.sample.appendBytes(v.at(i*stride + int(jitter)%stride))
	}
	if !d.number(&d.sample) {
		return true
	}
	// Two values are equal with a chance of about 1/distinct - 1/n.
	chance := float64(sampleSize-d.entries.n) / (sampleSize * sampleSize / 2)
	distinct := 1 / (chance + 1/float64(v.n))
	share := distinct / float64(v.n)
	return share > 0.75 || share*float64(v.plainBytes(0, v.n)) > 1.5*dictionaryBytes
}

// number fills in the entries and the codes, unless the entries outgrow their page.
func (d *dictionary) number(v *values) bool {
	d.entries.reset(v.width)
	d.codes = resize(d.codes, v.n)
	switch v.width {
	case 4:
		return numberWords(d, unsafecast.Slice[uint32](v.data))
	case 8:
		return numberWords(d, unsafecast.Slice[uint64](v.data))
	}
	return d.numberBytes(v)
}

// numberDense numbers integers of a narrow range in their order, without a branch on their values.
func numberDense[T uint32 | uint64](d *dictionary, v *values, low, high []byte) bool {
	base := load[T](low)
	span := uint64(load[T](high) - base)
	if span >= denseRange || span > 4*uint64(v.n) {
		return false
	}
	d.entries.reset(v.width)
	d.table, d.codes = resize(d.table, int(span)+1), resize(d.codes, v.n)
	words, table := unsafecast.Slice[T](v.data), d.table
	clear(table)
	for _, word := range words {
		table[word-base] = 1
	}
	entries, next := room[T](&d.entries, len(table)), uint32(0)
	for i, present := range table {
		table[i], entries[next] = next, base+T(i)
		next += present
	}
	d.entries.n, d.entries.data = int(next), d.entries.data[:int(next)*v.width]
	codes := d.codes[:len(words)]
	for i, word := range words {
		codes[i] = table[word-base]
	}
	return true
}

// rehash makes a table that n entries fill thinly, and puts them in.
func (d *dictionary) rehash(n int, hash func(code int) uint64) {
	size := max(10, bits.Len(uint(n))+3)
	d.table, d.shift = resize(d.table, 1<<size), uint(64-size)
	clear(d.table)
	for code := range n {
		slot := hash(code) >> d.shift
		for d.table[slot] != 0 {
			slot = (slot + 1) & uint64(len(d.table)-1)
		}
		d.table[slot] = uint32(code + 1)
	}
}

// added notes a new entry at a slot, and reports whether the dictionary still fits.
func (d *dictionary) added(slot uint64, hash func(code int) uint64) bool {
	d.entries.n++
	d.table[slot] = uint32(d.entries.n)
	if d.entries.n*3 > len(d.table) {
		d.rehash(d.entries.n, hash)
	}
	return d.entries.plainBytes(0, d.entries.n) <= d.limit
}

func hashWord(word uint64) uint64 {
	high, low := bits.Mul64(word^mixer, golden)
	return (high ^ low) * mixer
}

func numberWords[T uint32 | uint64](d *dictionary, words []T) bool {
	var entries []T
	hash := func(code int) uint64 { return hashWord(uint64(unsafecast.Slice[T](d.entries.data)[code])) }
	d.rehash(0, hash)
	codes, table, shift := d.codes[:len(words)], d.table, d.shift&63
	for i, word := range words {
		slot := hashWord(uint64(word)) >> shift
		for table[slot] != 0 && entries[table[slot]-1] != word {
			slot = (slot + 1) & uint64(len(table)-1)
		}
		codes[i] = table[slot] - 1
		if table[slot] == 0 {
			codes[i] = uint32(len(entries))
			room[T](&d.entries, 1)[0] = word
			if !d.added(slot, hash) {
				return false
			}
			entries, table, shift = unsafecast.Slice[T](d.entries.data), d.table, d.shift&63
		}
	}
	return true
}

// A key holds a value of up to 16 bytes whole, so that it is compared without a call.
// Of a longer value it holds a hash.
type key struct {
	low, high uint64
	length    int
}

func (k key) hash() uint64 {
	high, low := bits.Mul64(k.low^mixer, k.high^golden+uint64(k.length))
	return (high ^ low) * mixer
}

// keyMasks[n] keeps the first n bytes of two words.
var keyMasks = func() (masks [padding + 1][2]uint64) {
	for n := range masks {
		masks[n] = [2]uint64{1<<(8*min(n, 8)) - 1, 1<<(8*max(n-8, 0)) - 1}
	}
	return masks
}()

// runValues are tested at once for being the value before them, as in a sorted column.
const runValues = 256

// repeats reports whether the values [from, to) are all equal.
func (v *values) repeats(from, to int) bool {
	start, end := v.start(from), v.start(to)
	size := v.start(from+1) - start
	if end-start != size*(to-from) || !bytes.Equal(v.data[start:end-size], v.data[start+size:end]) {
		return false
	}
	for i := from + 1; v.width == 0 && i < to; i++ {
		if v.starts[i+1]-v.starts[i] != size {
			return false
		}
	}
	return true
}

func (d *dictionary) numberBytes(v *values) bool {
	hash := func(code int) uint64 { return d.keys[code].hash() }
	d.keys = d.keys[:0]
	d.rehash(0, hash)
	data, codes, keys, table, shift := v.padded(), d.codes, d.keys, d.table, d.shift&63
	end := 0
	for i := 0; i < len(codes); i++ {
		if i%runValues == 0 && i > 0 && v.repeats(i-1, min(i+runValues, len(codes))) {
			run := codes[i:min(i+runValues, len(codes))]
			for j := range run {
				run[j] = codes[i-1]
			}
			i += len(run) - 1
			end = v.start(i + 1)
			continue
		}
		start := end
		end = v.start(i + 1)
		k := key{length: end - start}
		if uint(k.length) <= padding {
			head, mask := (*[padding]byte)(data[start:]), &keyMasks[k.length]
			k.low, k.high = binary.LittleEndian.Uint64(head[:])&mask[0], binary.LittleEndian.Uint64(head[8:])&mask[1]
		} else {
			k.low = xxh3.Hash(data[start:end])
		}
		for slot := k.hash() >> shift; ; slot = (slot + 1) & uint64(len(table)-1) {
			code := table[slot]
			if code == 0 {
				codes[i], d.keys = uint32(len(keys)), append(keys, k)
				d.entries.appendBytes(data[start:end])
				if !d.added(slot, hash) {
					return false
				}
				keys, table, shift = d.keys, d.table, d.shift&63
				break
			}
			other := &keys[code-1]
			if (other.low^k.low)|(other.high^k.high)|uint64(other.length^k.length) == 0 &&
				(k.length <= padding || bytes.Equal(d.entries.at(int(code-1)), data[start:end])) {
				codes[i] = code - 1
				break
			}
		}
	}
	return true
}
