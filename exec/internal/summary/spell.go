package summary

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/exec/internal/rowkey"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A speller turns a column's values, and the numbers between them, into text. It keeps its first error.
type speller struct {
	field     arrow.Field
	floatBits int
	scale     int32
	err       error
}

func newSpeller(field arrow.Field) *speller {
	field.Type = column.Decoded(field.Type)
	s := &speller{field: field, floatBits: column.FloatBits(cell.Plain(field.Type))}
	if decimal, ok := cell.Plain(field.Type).(arrow.DecimalType); ok {
		s.scale = decimal.GetScale()
	}
	return s
}

func (s *speller) kind() string {
	switch column.FamilyOf(s.field.Type) {
	case column.Numbers:
		return "number"
	case column.WallTimes, column.Instants, column.TimesOfDay, column.Durations:
		return "time"
	case column.Texts:
		if !cell.IsUUID(s.field) {
			return "text"
		}
	}
	return "other"
}

func (s *speller) entry(entry []byte) string {
	arr, err := rowkey.Build(memory.DefaultAllocator, s.field.Type, &rowkey.Cells{Data: entry, Start: []uint32{0}, Len: []uint32{uint32(len(entry))}})
	if err != nil {
		s.err = cmp.Or(s.err, err)
		return ""
	}
	defer arr.Release()
	return readable(string(cell.FieldFormatter(s.field, arr)(nil, 0)))
}

// readable mends text that a file has stored in another encoding, which the result could not hold.
func readable(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// stored rounds a number to the column's floats, if it has them.
func (s *speller) stored(n *big.Rat) *big.Rat {
	f, _ := n.Float64()
	if s.floatBits == 0 || math.IsInf(f, 0) {
		return n
	}
	return new(big.Rat).SetFloat64(cell.RoundFloat(f, s.floatBits))
}

// number spells a float or a time as the nearest of its type, and any other number with up to two
// more digits than its type has, which is exact for a quartile.
func (s *speller) number(n *big.Rat) string {
	switch {
	case s.floatBits > 0:
		f, _ := s.stored(n).Float64()
		return string(cell.AppendFloat(nil, f, s.floatBits))
	case s.kind() == "time":
		ticks, _ := new(big.Int).SetString(n.FloatString(0), 10)
		return s.entry(binary.LittleEndian.AppendUint64(nil, uint64(ticks.Int64())))
	}
	text := s.scaled(n).FloatString(int(max(s.scale, 0)) + 2)
	return strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(text, "0"), "0"), ".")
}

// mean is as avg gives it, unless a float would lose whole digits.
func (s *speller) mean(n *big.Rat) string {
	f, _ := s.scaled(n).Float64()
	if s.kind() == "time" || s.floatBits == 0 && math.Abs(f) >= 1e15 {
		return s.number(n)
	}
	return s.rounded(n)
}

func (s *speller) rounded(n *big.Rat) string {
	f, _ := s.scaled(n).Float64()
	return string(cell.AppendFloat(nil, f, 64))
}

func (s *speller) scaled(n *big.Rat) *big.Rat {
	power := new(big.Rat).SetInt(new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(s.scale, -s.scale))), nil))
	if s.scale < 0 {
		return power.Mul(n, power)
	}
	return power.Quo(n, power)
}
