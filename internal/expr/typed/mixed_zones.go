package typed

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A timestamp whose sources differ in zone is in UTC, but that is nobody's wall clock. Each
// operation that would read a wall clock beside such an operand calls needWallClock.

func mixedAmong(nodes ...*Node) *Node {
	for _, n := range nodes {
		if n.mixedZones != "" {
			return n
		}
	}
	return nil
}

func (s site) needWallClock() {
	if s.mixed != nil {
		refuse(s.at, "%s has no one wall clock, since its zone is %s; choose a zone with AT TIME ZONE or %w",
			abridged(s.mixed.Syntax()), s.mixed.mixedZones, remedy.New("hive.Options.Types", "", ""))
	}
}

// withMixedZones passes an operand's mark on to a result that has a timestamp, unless a cast gave
// that its zone.
func (s site) withMixedZones(n *Node) *Node {
	if s.mixed == nil || !hasZone(n.Type) || n.isConst() {
		return n
	}
	sources := s.mixed.mixedZones
	if s.at.Kind == syntax.Cast {
		sources = ""
	}
	if n.mixedZones != sources {
		n = s.retype(n, n.Type)
		n.mixedZones = sources
	}
	return n
}

// hasZone reports whether a type is a timestamp with a zone, or holds one.
func hasZone(t arrow.DataType) bool {
	if nested, ok := cell.Plain(t).(arrow.NestedType); ok {
		return slices.ContainsFunc(nested.Fields(), func(field arrow.Field) bool { return hasZone(field.Type) })
	}
	return zoneOf(cell.Plain(t)) != ""
}

// withZonesOf gives a part of a nested value the mark of the whole, which does not say where it applies.
func withZonesOf(part arrow.Field, whole *Node) arrow.Field {
	if whole.mixedZones == "" || !hasZone(part.Type) {
		return part
	}
	return column.WithDriftMarks(part, map[string]string{"": whole.mixedZones})
}
