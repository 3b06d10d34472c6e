// Package stats decides what a file's statistics, page index and bloom filters prove.
// A claim becomes a fact only if its order is defined, its writer is not known to get it wrong,
// and it agrees with itself. Otherwise nothing is known, and the rows are read.
package stats

import (
	"bytes"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/parquet/meta"
	"github.com/dsscan/dsscan/internal/parquet/schema"
)

// A Column judges the claims about one chunk of a leaf that is in no list.
type Column struct {
	Leaf   *schema.Leaf
	Stored *meta.Chunk
	Order  meta.Order
	Faults Faults
}

// Chunk returns the facts of the whole chunk.
func (c Column) Chunk() expr.Facts {
	s := c.Stored.Stats
	switch {
	case s.Min != nil && s.Max != nil && c.trustsOrder():
	case s.LegacyMin != nil && s.LegacyMax != nil && c.trustsLegacy(s.LegacyMin, s.LegacyMax):
		s.Min, s.Max = s.LegacyMin, s.LegacyMax
	default:
		hasBounds := len(s.Min)+len(s.Max)+len(s.LegacyMin)+len(s.LegacyMax) > 0
		return c.counts(s, c.Stored.Values, hasBounds)
	}
	return c.facts(s, c.Stored.Values)
}

// Page returns the facts of one of a chunk's pages.
func (c Column) Page(index *meta.ColumnIndex, page int, rows int64) expr.Facts {
	s := meta.Statistics{Min: index.Min[page], Max: index.Max[page], Nulls: -1, NaNs: -1}
	if index.Nulls != nil {
		s.Nulls = index.Nulls[page]
	}
	if index.NaNs != nil {
		s.NaNs = index.NaNs[page]
	}
	// Some writers call a page null when they only have no bounds for it, so the count must agree.
	isNull := index.NullPage[page]
	if isNull || !c.trustsOrder() {
		if isNull && s.Nulls != rows {
			s.Nulls = -1
		}
		return c.counts(s, rows, !isNull)
	}
	if len(s.Max) == 0 { // the placeholder of a writer that kept no bounds
		return c.counts(s, rows, true)
	}
	return c.facts(s, rows)
}

func (c Column) counts(s meta.Statistics, rows int64, hasBounds bool) expr.Facts {
	if c.Leaf.Storage.ID() == arrow.NULL {
		return expr.Facts{AllNull: true}
	}
	// Writers disagree on whether a field of a null struct counts as a null.
	return expr.Facts{
		NoNulls: c.Leaf.Max.Def == 0 || s.Nulls == 0 && c.Leaf.TopLevel,
		AllNull: c.Leaf.Max.Def > 0 && s.Nulls == rows && rows > 0 && !hasBounds,
		NoNaN:   s.NaNs == 0,
	}
}

func (c Column) facts(s meta.Statistics, rows int64) expr.Facts {
	f := c.counts(s, rows, true)
	isBytes := c.isBytes()
	if isBytes && (s.MaxExact == meta.No || s.MaxExact == meta.Unsaid && c.Faults.CutMax && len(s.Max) >= 16) {
		// Should the maximum be a mere prefix of the real one, this still bounds it.
		s.Max = successor(s.Max)
		if s.Max == nil {
			return f
		}
	}
	low, high, ok := bounds(c.Leaf, s.Min, s.Max)
	nanHides := c.Faults.NaN || c.Faults.DictionaryNaN && c.Stored.HasDictionary()
	if !ok || c.isFloat() && nanHides && s.NaNs != 0 {
		return f
	}
	if c.Leaf.Legacy != nil && low.(int64) < firstUnchanged(c.Leaf) {
		f.Min, f.Max = rebased(c.Leaf, low.(int64), high.(int64))
		return f
	}
	f.Min, f.Max = low, high
	if isBytes {
		f.Exact = s.MinExact == meta.Yes && s.MaxExact == meta.Yes
	} else {
		// A zero bound stands for either zero.
		f.Exact = s.MinExact != meta.No && s.MaxExact != meta.No && low != 0.0 && high != 0.0
	}
	return f
}

// successor returns the least text that sorts after all with this prefix, or nil if there is none.
func successor(prefix []byte) []byte {
	n := len(prefix)
	for n > 0 && prefix[n-1] == 0xff {
		n--
	}
	if n == 0 {
		return nil
	}
	return append(bytes.Clone(prefix[:n-1]), prefix[n-1]+1)
}

func (c Column) isFloat() bool { return arrow.IsFloating(c.Leaf.Storage.ID()) }

func (c Column) isBytes() bool {
	id := c.Leaf.Storage.ID()
	return id == arrow.STRING || id == arrow.BINARY || id == arrow.FIXED_SIZE_BINARY
}

// isSigned reports whether the leaf's order is that of its physical type, which all writers follow.
func (c Column) isSigned() bool {
	return c.Leaf.Physical < meta.ByteArray && !arrow.IsUnsignedInteger(c.Leaf.Storage.ID())
}

// hasOrder reports whether we read the leaf's values as what its writer took them for.
func (c Column) hasOrder() bool {
	switch kind := c.Leaf.Logical.Kind; {
	case c.Leaf.Physical == meta.Int96 || kind == meta.Interval || kind == meta.Null:
		return false
	case kind == meta.Float16:
		return c.isFloat()
	default:
		return kind >= meta.NoKind && kind <= meta.UUID
	}
}

func (c Column) trustsOrder() bool {
	switch {
	case !c.hasOrder():
		return false
	case c.Order == meta.TotalFloatOrder:
		return c.isFloat()
	case c.Order != meta.NoOrder && c.Order != meta.TypeOrder:
		return false
	case c.isSigned():
		return true
	case c.Order == meta.NoOrder && !c.Faults.ImpliesOrder:
		return false
	case c.Leaf.Physical < meta.ByteArray:
		return !c.Faults.Unsigned
	case c.Leaf.Logical.Kind == meta.Decimal && (c.Faults.ByteDecimal || c.Faults.VaryingLength && c.Leaf.Width == 0):
		return false
	}
	return !c.Faults.Binary
}

// trustsLegacy accepts the old bounds where signed order is right, or where order does not matter.
func (c Column) trustsLegacy(low, high []byte) bool {
	if !c.hasOrder() {
		return false
	}
	return c.isSigned() || len(low) > 0 && bytes.Equal(low, high) && !c.Faults.Binary
}
