package syntax

import (
	"strings"
	"time"
)

// Clock returns the literal that n stands for at a time, if n is current_date or current_timestamp,
// and otherwise nil. Without parentheses they are parsed as columns, and a column of that name wins.
func (n *Node) Clock(now time.Time) (literal *Node) {
	switch {
	case n.Kind != Column && n.Kind != Call || len(n.Args) > 0:
		return nil
	case strings.EqualFold(n.Text, "current_date"):
		literal = dateOf(now)
	case strings.EqualFold(n.Text, "current_timestamp"):
		literal = timestampOf(now)
	default:
		return nil
	}
	literal.Source, literal.Pos = n.Source, n.Pos
	return literal
}

func dateOf(now time.Time) *Node { return NewTyped("DATE", now.Format(time.DateOnly)) }

func timestampOf(now time.Time) *Node {
	return NewTyped("TIMESTAMPTZ", now.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano))
}
