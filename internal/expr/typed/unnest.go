package typed

import (
	"math"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// An unnest adds rows, so only a plan can compute it. Here it is only checked, and given its type.

// Probe is [Bind] for an expression that may unnest lists. The result has the right type, but not the values.
func Probe(at *syntax.Node, schema *arrow.Schema) (*Node, error) {
	return (&binder{fields: schema, now: time.Now(), probes: true}).root(at, false)
}

// IsUnnest reports whether at calls unnest or generate_subscripts.
func IsUnnest(at *syntax.Node) bool { return at.Is(syntax.Unnest) || at.Is(syntax.Subscripts) }

// MaxDepth returns how many levels a call of unnest may take apart.
func MaxDepth(at *syntax.Node) int {
	if len(at.Args) < 2 {
		return 1
	}
	if at.Args[1].Kind == syntax.Bool {
		return map[string]int{"TRUE": math.MaxInt, "FALSE": 1}[at.Args[1].Text]
	}
	depth, _ := strconv.Atoi(at.Args[1].Text)
	return depth
}

// ListLevels returns how many lists within each other a type is.
func ListLevels(t arrow.DataType) (levels int) {
	for ; column.FamilyOf(t) == column.Lists; levels++ {
		t = itemField(cell.Plain(t)).Type
	}
	return levels
}

// unnesting is the function for a call that [IsUnnest].
func (s site) unnesting() function {
	if !s.probes {
		refuse(s.at, "%s adds rows, so it can only stand among a plan's selected or derived columns, "+
			"outside any aggregate, window or lambda: derive a column from it first, and use that", s.at.Text)
	}
	if s.at.Is(syntax.Subscripts) {
		return onList(site.length, 0, vector.Int)
	}
	return function{params: takes(anything, vector.Bool|vector.Int), optional: 1, bind: func(s site, args []*Node) *Node {
		n := args[0]
		switch {
		case MaxDepth(s.at) < 1:
			refuse(s.at.Args[1], "the depth of an unnest must be a number from 1 on")
		case n.family == vector.Null:
			return s.untypedNull(n)
		case n.isStruct():
			refuse(s.at, "unnest of a struct gives a column for each field, so it must stand alone and have no name")
		case n.isMap():
			refuse(s.at.Args[0], "unnest needs a list or a struct, but %s; take its map_entries", describe(n))
		case cell.IsJSON(n.Field()):
			refuse(s.at.Args[0], "unnest needs a list, but %s; a path that ends in [*], such as '$.tags[*]', gives one", describe(n))
		case !n.isList():
			refuse(s.at.Args[0], "unnest needs a list or a struct, but %s", describe(n))
		}
		for range min(MaxDepth(s.at), ListLevels(n.Type)) {
			n = s.itemAt(n, integer(1))
		}
		return n
	}}
}
