package summary

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"slices"
	"sort"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/exec/internal/sketch"
	"github.com/dsscan/dsscan/internal/cell"
)

// A Column is one row of the result. exec.ColumnSummary has the same fields, and describes them.
type Column struct {
	Name        string  `parquet:"column_name"`
	Type        string  `parquet:"column_type"`
	Kind        string  `parquet:"kind"`
	Rows        int64   `parquet:"rows"`
	Nulls       int64   `parquet:"nulls"`
	Distinct    *int64  `parquet:"distinct"`
	NaNs        int64   `parquet:"nans"`
	Infinities  int64   `parquet:"infinities"`
	Min         *string `parquet:"min"`
	Max         *string `parquet:"max"`
	Mean        *string `parquet:"mean"`
	Stddev      *string `parquet:"stddev"`
	Q25         *string `parquet:"q25"`
	Median      *string `parquet:"median"`
	Q75         *string `parquet:"q75"`
	Common      []Count `parquet:"common,list"`
	Histogram   []Count `parquet:"histogram,list"`
	Approximate bool    `parquet:"approximate"`
}

// A Count is a value, and a number of rows.
type Count struct {
	Value       string `parquet:"value"`
	Rows        int64  `parquet:"rows"`
	Approximate bool   `parquet:"approximate"`
}

const (
	mostCommon = 5
	mostBins   = 20
)

// describe uses the tally up.
func (t *tally) describe() (Column, error) {
	s := newSpeller(t.field)
	c := Column{Name: readable(t.name), Type: readable(cell.FieldTypeName(t.field)), Kind: s.kind(), Rows: t.Rows, Nulls: t.Rows - t.Values}
	if t.counts == nil {
		return c, nil
	}
	keys := t.counts.keys()
	c.Common, c.Approximate = t.common(keys, s), t.counts.slack > 0
	var numbers distribution
	if c.Approximate {
		for i, n := range t.counts.seen {
			t.retire(t.counts.format.Entry(keys.Key(i)), keys.Hashes[i], n.Rows)
		}
		c.Distinct, numbers = new(min(t.distinct.Count(), t.Values)), distribution{t.quantiles.Steps(nil), t.numberOf}
	} else {
		c.Distinct, numbers = new(int64(len(keys.Spans))), t.exactly(keys)
	}
	c.NaNs, c.Infinities = t.NaNs, t.Infinities
	if t.Least != nil {
		c.Min, c.Max = new(s.entry(t.Least.Entry)), new(s.entry(t.Greatest.Entry))
	}
	if t.Numbers > 0 {
		c.Mean = new(s.mean(t.mean()))
		c.Q25, c.Median, c.Q75 = new(s.number(numbers.quartile(1))), new(s.number(numbers.quartile(2))), new(s.number(numbers.quartile(3)))
		c.Histogram = numbers.histogram(s, c.Approximate)
	}
	stddev := math.Sqrt(t.Floats.squares / float64(t.Numbers-1))
	if c.Kind == "number" && t.Numbers > 1 && stddev <= math.MaxFloat64 {
		c.Stddev = new(s.rounded(new(big.Rat).SetFloat64(stddev)))
	}
	return c, s.err
}

// common returns the commonest values, with the least first among equals. Each has come more than
// once, and more often than any value that has retired can have.
func (t *tally) common(keys *rowkey.Keys, s *speller) (common []Count) {
	type candidate struct {
		count
		entry, key []byte
	}
	var best []candidate
	var key []byte
	orderer := rowkey.OrdererOf(t.field.Type)
	for i, n := range t.counts.seen {
		if n.Rows <= max(t.counts.slack, 1) || len(best) == mostCommon && n.Rows < best[mostCommon-1].Rows {
			continue
		}
		entry := t.counts.format.Entry(keys.Key(i))
		key = orderer(key[:0], entry)
		at := sort.Search(len(best), func(b int) bool {
			return cmp.Or(cmp.Compare(best[b].Rows, n.Rows), bytes.Compare(key, best[b].key)) < 0
		})
		if at < mostCommon {
			best = slices.Insert(best[:min(len(best), mostCommon-1)], at, candidate{n, entry, slices.Clone(key)})
		}
	}
	for _, b := range best {
		common = append(common, Count{s.entry(b.entry), b.Rows, b.Missed > 0})
	}
	return common
}

// A distribution is the finite numbers in order.
type distribution struct {
	sketch.Steps
	numberOf func(value uint64) *big.Rat
}

// exactly measures the values, none of which has retired, and returns their distribution.
func (t *tally) exactly(keys *rowkey.Keys) distribution {
	d := distribution{numberOf: t.numberOf}
	order := func(a, b sketch.Step) int { return cmp.Compare(a.Value, b.Value) }
	var integers []*big.Int // of wide decimals, whose ranks are rounded, so that a step has an index here instead
	for i, n := range t.counts.seen {
		entry := t.counts.format.Entry(keys.Key(i))
		if rank, ok := t.measure(entry, n.Rows); t.storage == wide {
			d.Steps, integers = append(d.Steps, sketch.Step{Value: uint64(i), Upto: n.Rows}), append(integers, integerOf(entry))
		} else if ok {
			d.Steps = append(d.Steps, sketch.Step{Value: rank, Upto: n.Rows})
		}
	}
	if t.storage == wide {
		order = func(a, b sketch.Step) int { return integers[a.Value].Cmp(integers[b.Value]) }
		d.numberOf = func(i uint64) *big.Rat { return new(big.Rat).SetInt(integers[i]) }
	}
	slices.SortFunc(d.Steps, order)
	for i := 1; i < len(d.Steps); i++ {
		d.Steps[i].Upto += d.Steps[i-1].Upto
	}
	return d
}

// quartile interpolates, as quantile_cont does.
func (d distribution) quartile(which int64) *big.Rat {
	quarters := which * (d.Len() - 1)
	lower, step := d.numberOf(d.At(quarters/4)), d.numberOf(d.At(quarters/4+1))
	step.Sub(step, lower).Mul(step, big.NewRat(quarters%4, 4))
	return step.Add(step, lower)
}

// grain returns the greatest whole number that divides every gap between the values, or nil if they
// are not whole. Among very many values it makes no visible difference, so only the first are asked.
func (d distribution) grain() *big.Rat {
	const asked = 500
	least, grain := d.numberOf(d.At(0)), new(big.Int)
	for _, step := range d.Steps[:min(len(d.Steps), asked)] {
		gap := d.numberOf(step.Value)
		if !gap.IsInt() {
			return nil
		}
		grain.GCD(nil, nil, grain, gap.Sub(gap, least).Num())
	}
	if grain.Sign() == 0 {
		return big.NewRat(1, 1)
	}
	return new(big.Rat).SetInt(grain)
}

// histogram returns bins of one width, each with its least value. The width is a multiple of the
// grain, or values that are spread evenly would look like a comb.
func (d distribution) histogram(s *speller, approximate bool) (bins []Count) {
	from, last := d.numberOf(d.At(0)), d.numberOf(d.At(d.Len()))
	width := new(big.Rat).Sub(last, from)
	width.Quo(width, big.NewRat(mostBins, 1))
	grain := d.grain()
	if grain != nil {
		width.Quo(width, grain)
		width.SetInt(new(big.Int).Quo(width.Num(), width.Denom())).Mul(width, grain).Add(width, grain)
	}
	for before := int64(0); before < d.Len(); {
		to, upto := new(big.Rat).Add(from, width), d.Len()
		if len(bins) < mostBins-1 && width.Sign() > 0 {
			// A float's edge is one too, or a value could fall short of the bin that it is spelled like.
			edge := s.stored(to)
			upto = d.Steps[:sort.Search(len(d.Steps), func(i int) bool { return d.numberOf(d.Steps[i].Value).Cmp(edge) >= 0 })].Len()
		}
		bins = append(bins, Count{s.number(from), upto - before, approximate})
		from, before = to, upto
	}
	return bins
}
