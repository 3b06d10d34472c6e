package aggregate

import (
	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

// A Store has room for records, in buckets.
type Store interface {
	// Choose sets the bucket of each hash, and returns each bucket's open chunk.
	Choose(buckets []uint32, hashes []uint64) []Chunk
	// Renew gives a bucket's chunk room for that many words. It may close any of the chunks.
	Renew(bucket uint32, words int) error
}

// A Chunk is memory that is being filled with runs of records. The zero value has no room.
type Chunk struct {
	words   []uint64
	header  shape  // of the last run, which gets it when it ends; 0 if there is none
	run     uint32 // where that starts
	records uint32 // before it
	only    int    // of the last run; see States
}

// NewChunk returns an empty chunk in that memory.
func NewChunk(memory []uint64) Chunk { return Chunk{words: memory[:0]} }

// Close returns the chunk's runs and the number of their records, and leaves it with no room.
func (c *Chunk) Close() (words []uint64, records int) {
	c.endRun()
	words, records = c.words, int(c.records)
	*c = Chunk{}
	return words, records
}

func (c *Chunk) endRun() {
	if c.header != 0 {
		c.words[c.run] = uint64(c.header)
		c.records += uint32(c.header & mostInRun)
		c.header = 0
	}
}

// takes reports whether a record can go on the last run.
func (c *Chunk) takes(sh shape, only, words int) bool {
	return (c.header^sh)-1 < mostInRun-1 && c.only == only && words <= cap(c.words)-len(c.words)
}

// startRun must be followed by add.
func (c *Chunk) startRun(store Store, bucket uint32, sh shape, only, words int) error {
	c.endRun()
	if 2+words > cap(c.words)-len(c.words) {
		if err := store.Renew(bucket, 2+words); err != nil {
			return err
		}
	}
	if only != 0 {
		c.words = append(c.words, sourceWord(only))
	}
	c.header, c.only, c.run, c.words = sh, only, uint32(len(c.words)), c.words[:len(c.words)+1]
	return nil
}

// sourceWord returns the word that goes before a run of only one source's states. Unlike a header, it counts no record.
func sourceWord(source int) uint64 { return uint64(source) << keyShift }

// add returns the room of one more record.
func (c *Chunk) add(words int) []uint64 {
	used := len(c.words)
	c.words = c.words[:used+words]
	c.header++
	return c.words[used:]
}

// A writer is what Write keeps between its calls.
type writer struct {
	packing
	started      bool
	keys, packed []uint64
	buckets      []uint32
	tails        [][]uint64
}

// Seal must be called after the last Update and before Write.
func (s *States) Seal() {
	s.settle()
	for _, p := range s.tailed {
		p.accumulator.(tailed).seal(s.slotsOf(p), s.groups)
	}
}

// Repack says that the next records may be unlike the last. Between its calls their shape only widens, so runs are long.
func (s *States) Repack() { s.out.started = false }

// Write stores the records of the groups from first on, whose keys are given.
func (s *States) Write(store Store, keys *rowkey.Keys, first int) error {
	w, n := &s.out, len(keys.Spans)
	if n == 0 {
		return nil
	}
	s.pack(keys, s.rows[first*s.stride:][:n*s.stride])
	w.buckets = rowkey.Sized(w.buckets, n)
	chunks := store.Choose(w.buckets, keys.Hashes)
	touch(chunks, n*(w.words+len(keys.Key(0))-w.keyFields)/len(chunks)*5/4)
	if w.keyFields == w.shape.keyWords() && len(s.tailed) == 0 {
		return w.writePacked(store, chunks, s.only)
	}
	for i, bucket := range w.buckets {
		key := keys.Key(i)[w.keyFields:]
		size := w.words + len(key)
		w.tails = w.tails[:0]
		for _, p := range s.tailed {
			tail := p.accumulator.(tailed).tail(s.slotsOf(p), uint32(first+i))
			w.tails, size = append(w.tails, tail), size+1+len(tail)
		}
		c := &chunks[bucket]
		if !c.takes(w.shape, s.only, size) {
			if err := c.startRun(store, bucket, w.shape, s.only, size); err != nil {
				return err
			}
		}
		dst := rowkey.Put(rowkey.Put(c.add(size), w.packed[i*w.words:][:w.words]), key)
		for _, tail := range w.tails {
			dst[0] = uint64(len(tail))
			dst = dst[1+copy(dst[1:], tail):]
		}
	}
	return nil
}

// touch brings about that many words of each chunk's room into the cache. There are too many
// buckets for the processor to see that each is filled in order.
//
//go:noinline
func touch(chunks []Chunk, words int) (seen uint64) {
	const line = 8
	for i := 0; i < len(chunks) && words > 0; i++ {
		used := chunks[i].words
		room := used[len(used):min(len(used)+words+line, cap(used))]
		for at := line - 1; at < len(room); at += line {
			seen |= room[at]
		}
	}
	return seen
}

// writePacked is Write's loop for records that are only their fields.
func (w *writer) writePacked(store Store, chunks []Chunk, only int) error {
	sh, size, packed := w.shape, w.words, w.packed
	for i, bucket := range w.buckets {
		c := &chunks[bucket]
		if !c.takes(sh, only, size) {
			if err := c.startRun(store, bucket, sh, only, size); err != nil {
				return err
			}
		}
		dst := c.add(size)
		if size == 1 {
			dst[0] = packed[i]
		} else {
			rowkey.Put(dst, packed[i*size:][:size])
		}
	}
	return nil
}

// pack chooses the records' shape, and sets their fields.
func (s *States) pack(keys *rowkey.Keys, rows []uint64) {
	w, n, keyWords := &s.out, len(keys.Spans), int(min(keys.Spans[0].Len, ragged))
	if w.started && w.shape.keyWords() != keyWords || !keys.SameLength() {
		keyWords = ragged
	}
	keyFields := keyFieldsOf(keyWords)
	short := keys.Packed(&w.keys, keyFields)
	sh := shape(keyWords) << keyShift
	for i := range min(keyFields+s.stride, codedFields) {
		var c code
		from := s.stripOf(i, short, keyFields, rows)
		if w.started && w.shape.keyWords() == keyWords {
			c = from.widen(w.shape.code(i))
		} else {
			c = from.narrowest()
		}
		sh |= shape(c) << (codesShift + 4*i)
	}
	w.started = true
	w.set(sh, s.stride)
	w.packed = rowkey.Sized(w.packed, n*w.words)
	clear(w.packed)
	for i := 0; keyWords == ragged && i < n; i++ {
		w.packed[i*w.words] = uint64(keys.Spans[i].Len)
	}
	for i, f := range w.fields {
		f.pack(w.packed, w.words, s.stripOf(i, short, keyFields, rows))
	}
	for i, others := 0, w.words-w.rest; others > 0 && i < n; i++ {
		copy(w.packed[i*w.words+w.rest:], rows[(i+1)*s.stride-others:][:others])
	}
}

// stripOf returns a field of records whose keys and rows of states are given.
func (s *layout) stripOf(field int, keys []uint64, keyFields int, rows []uint64) strip {
	if field < keyFields {
		return strip{keys[field:], keyFields, 0}
	}
	word := field - keyFields
	return strip{rows[word:], s.stride, s.flips[word]}
}

// CopyTo stores the records as they are.
func (r *Records) CopyTo(store Store) error {
	r.buckets = rowkey.Sized(r.buckets, len(r.Hashes))
	chunks := store.Choose(r.buckets, r.Hashes)
	for i, bucket := range r.buckets {
		c, words := &chunks[bucket], r.record(i)
		if !c.takes(r.shape, r.only, len(words)) {
			if err := c.startRun(store, bucket, r.shape, r.only, len(words)); err != nil {
				return err
			}
		}
		rowkey.Put(c.add(len(words)), words)
	}
	return nil
}
