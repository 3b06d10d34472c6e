package typed

import (
	"github.com/dsscan/dsscan/format/remedy"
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

// withMixedZones passes an operand's mark on to a result that is a timestamp, unless a cast gave
// that its zone.
func (s site) withMixedZones(n *Node) *Node {
	if s.mixed == nil || zoneOf(n.Type) == "" || n.isConst() {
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
