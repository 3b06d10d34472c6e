package typed

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/vector"
	"github.com/dsscan/dsscan/internal/kernel"
)

// The ways in which a row can fail.
var (
	ErrOverflow = errors.New("overflow")
	ErrInvalid  = errors.New("invalid value")
)

// A fault is the rows for which one step failed. It is not yet an error, since another condition
// may rule those rows out. Until then they are null.
type fault struct {
	rows    []uint64
	explain func(row int) error
}

type faults []fault

// rowsIn sets the bits of dst for the rows that failed.
func (fs faults) rowsIn(dst []uint64) {
	for _, f := range fs {
		vector.Or(dst, f.rows)
	}
}

// only forgets the failures of rows that are not in keep.
func (fs faults) only(keep []uint64) (left faults) {
	for _, f := range fs {
		kernel.And(f.rows, keep)
		if vector.Any(f.rows) {
			left = append(left, f)
		}
	}
	return left
}

// err explains the first failure.
func (fs faults) err() error {
	for _, f := range fs {
		for row := range vector.Rows(f.rows) {
			return f.explain(row)
		}
	}
	return nil
}

// explain explains the first failure of a row.
func (fs faults) explain(row int) error {
	return fs[slices.IndexFunc(fs, func(f fault) bool { return vector.Has(f.rows, row) })].explain(row)
}

// fail marks a row of the call as failed, for one of the reasons above.
func (c *call) fail(row int, reason error) {
	vector.Clear(c.out.Valid, row)
	if c.reason != reason { //nolint:errorlint // sentinels, never wrapped here
		c.reason = reason
		c.faults = append(c.faults, fault{c.Zeros(c.out.Len), func(row int) error { return c.explain(row, reason) }})
	}
	vector.Set(c.faults[len(c.faults)-1].rows, row)
}

// reject fails a row as invalid, for a cause that says more than its values would.
func (c *call) reject(row int, cause error) {
	if c.causes == nil {
		c.causes = map[int]error{}
	}
	c.causes[row] = cause
	c.fail(row, ErrInvalid)
}

func (c *call) explain(row int, reason error) error {
	if cause, ok := c.causes[row]; ok {
		return fmt.Errorf("%w: %s: %w", reason, abridged(c.node.at), cause)
	}
	var values []string
	for i, arg := range c.node.args {
		if arg.isConst() && len(values) > 0 {
			continue
		}
		v := c.args[i]
		if v.Array != nil {
			values = append(values, fmt.Sprintf("%.60s", cell.JSONFormatter(v.Array)(nil, v.Place(row))))
			continue
		}
		text := v.Value(row).Format(arg.Type)
		if arg.family.Is(vector.Bytes) {
			text = fmt.Sprintf("%.60q", text)
		}
		values = append(values, text)
	}
	problem := "cannot make a valid"
	if errors.Is(reason, ErrOverflow) {
		problem = "goes out of the range of"
	}
	return fmt.Errorf("%w: %s %s %s, given %s", reason, abridged(c.node.at), problem, cell.TypeName(c.node.Type), strings.Join(values, " and "))
}
