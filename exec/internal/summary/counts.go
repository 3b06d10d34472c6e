package summary

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
)

const (
	// ExactValues is the most different values that are counted one by one.
	ExactValues = 128 << 10
	// Once some have retired, a table that stays in cache is enough to find the common ones.
	cachedValues = 8 << 10

	leastTableBytes, mostTableBytes = 64 << 10, 32 << 20
)

// counts is how often each value has come, by lossy counting: when its table is full, the values that
// cannot be among the commonest retire.
type counts struct {
	format *rowkey.Format
	table  rowkey.Table
	direct *rowkey.Direct // nil on the plain path, and once values retire
	seen   []count        // of group i+1
	// slack is the most times that a value can have come, if it is not in the table. It is 0 until one retires.
	slack     int64
	mostBytes int
	retire    func(entry []byte, hash uint64, times int64)
}

// A count is the rows of a value since it entered the table, and the most that it can have had before.
type count struct{ Rows, Missed int64 }

func (c count) most() int64 { return c.Rows + c.Missed }

func newCounts(t arrow.DataType, bytes int64, plain bool, retire func([]byte, uint64, int64)) *counts {
	c := &counts{format: rowkey.NewFormat([]arrow.DataType{t}), mostBytes: int(min(max(bytes, leastTableBytes), mostTableBytes)), retire: retire}
	if !plain {
		c.direct = rowkey.NewDirect(c.format, c.mostBytes/2)
	}
	return c
}

// add takes values, none of which is null.
func (c *counts) add(values rowkey.Column, s *scratch) (err error) {
	s.groups = rowkey.Sized(s.groups, len(values.Index))
	columns, numbered := []rowkey.Column{values}, false
	if c.direct != nil {
		if numbered, err = c.direct.Number(s.groups, columns, &c.table); err != nil {
			return err
		}
	}
	if !numbered {
		s.encoder.Format = c.format
		keys, err := s.encoder.Encode(columns, len(s.groups))
		if err != nil {
			return err
		}
		c.table.Number(s.groups, keys)
	}
	c.admit()
	for _, group := range s.groups {
		c.seen[group-1].Rows++
	}
	c.makeRoom()
	return nil
}

// admit gives a count to each value that is new in the table.
func (c *counts) admit() {
	for len(c.seen) < c.table.Len() {
		c.seen = append(c.seen, count{Missed: c.slack})
	}
}

// keys returns those of all the values, in the order of seen.
func (c *counts) keys() *rowkey.Keys {
	var keys rowkey.Keys
	keys.Words, keys.Spans = c.table.Spans(nil, 1, c.table.Len()+1)
	keys.Rehash()
	return &keys
}

func (c *counts) makeRoom() {
	mostValues := ExactValues
	if c.slack > 0 {
		mostValues = cachedValues
	}
	if c.table.Len() <= mostValues && c.table.Bytes()+16*len(c.seen) <= c.mostBytes {
		return
	}
	keys := c.keys()
	bar := c.slack + 1
	for step := int64(1); !c.fewAbove(bar, keys); step *= 2 {
		bar += step
	}
	var kept rowkey.Keys
	seen := c.seen[:0]
	for i, n := range c.seen {
		if key := keys.Key(i); n.most() > bar {
			kept.Spans = append(kept.Spans, rowkey.Span{Start: uint32(len(kept.Words)), Len: uint32(len(key))})
			kept.Words, seen = append(kept.Words, key...), append(seen, n)
		} else {
			c.retire(c.format.Entry(key), keys.Hashes[i], n.Rows)
			c.slack = max(c.slack, n.most())
		}
	}
	c.seen = seen
	c.freeDirect()
	c.table.Reset(min(cachedValues, c.mostBytes/128))
	c.number(&kept)
}

// fewAbove reports whether the values that may have come more often than bar leave most of the table free.
func (c *counts) fewAbove(bar int64, keys *rowkey.Keys) bool {
	const bytesPerValue = 96 // beside its key
	values, bytes := 0, 0
	for i, n := range c.seen {
		if n.most() > bar {
			values, bytes = values+1, bytes+bytesPerValue+8*int(keys.Spans[i].Len)
		}
	}
	return values <= cachedValues/2 && bytes <= c.mostBytes/2
}

func (c *counts) number(keys *rowkey.Keys) []uint32 {
	groups := make([]uint32, len(keys.Spans))
	keys.Rehash()
	c.table.Number(groups, keys)
	return groups
}

type countsState struct {
	Words []uint64
	Spans []rowkey.Span
	Seen  []count
	Slack int64
}

// export returns a state that is valid until the counts change.
func (c *counts) export() countsState {
	words, spans := c.table.Spans(nil, 1, c.table.Len()+1)
	return countsState{words, spans, c.seen, c.slack}
}

func (c *counts) merge(other countsState) {
	// Each value is first taken to be one that the other has let go.
	for i := range c.seen {
		c.seen[i].Missed += other.Slack
	}
	c.slack += other.Slack
	at := 0
	for spans := range slices.Chunk(other.Spans, pieceRows) {
		groups := c.number(&rowkey.Keys{Words: other.Words, Spans: spans})
		c.admit()
		for _, group := range groups {
			n := &c.seen[group-1]
			n.Rows, n.Missed, at = n.Rows+other.Seen[at].Rows, n.Missed+other.Seen[at].Missed-other.Slack, at+1
		}
	}
	c.makeRoom()
}

func (c *counts) freeDirect() {
	if c.direct != nil {
		c.direct.Free()
		c.direct = nil
	}
}

func (c *counts) free() {
	c.freeDirect()
	c.table.Free()
}
