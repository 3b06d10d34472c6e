package typed

import (
	"slices"
	"unicode/utf8"

	"github.com/dsscan/dsscan/internal/expr/syntax"
	"github.com/dsscan/dsscan/internal/expr/vector"
)

// operands binds the arguments. In a comparison, a "word" that names no column may be text.
func (s site) operands(fn function) []*Node {
	if fn.lambda {
		return s.lambdaOperands()
	}
	operands := make([]*Node, len(s.at.Args))
	var varying vector.Family
	for i, arg := range s.at.Args {
		if fn.compares && arg.IsKind(syntax.Word, syntax.Column) && !s.hasColumn(arg.Text) && !s.isClock(arg) {
			continue
		}
		operands[i] = s.bind(arg)
		if !operands[i].isConst() {
			varying |= operands[i].family
		}
	}
	if !slices.Contains(operands, nil) {
		return operands
	}
	for i, arg := range s.at.Args {
		if operands[i] == nil && arg.Kind == syntax.Column {
			refuseName(arg, s.fields, arg.Text, "column", varying.Is(vector.Text))
		}
	}
	// The first operand is compared with the others, and they only with it.
	firstIsBare, names := s.areBareColumns(operands, 0, 1), namesOf(s.fields)
	for i, arg := range s.at.Args {
		if operands[i] != nil {
			continue
		}
		facesColumn := firstIsBare || i == 0 && s.areBareColumns(operands, 1, len(operands))
		if !facesColumn || isNearMiss(arg.Text, names) {
			refuseName(arg, s.fields, arg.Text, "column", true)
		}
		operands[i] = literal(&syntax.Node{Kind: syntax.String, Text: arg.Text, Source: arg.Source, Pos: arg.Pos})
	}
	return operands
}

func (b *binder) hasColumn(name string) bool { return len(matches(b.fields, name)) > 0 }

// areBareColumns reports whether the operands [from, to) read a column, and have none in double
// quotes. Whoever quotes one name means the other words as names too.
func (s site) areBareColumns(operands []*Node, from, to int) (varies bool) {
	for i := from; i < to; i++ {
		if s.at.Args[i].HasQuotedName(s.hasColumn) {
			return false
		}
		varies = varies || operands[i] != nil && !operands[i].isConst()
	}
	return varies
}

// isNearMiss reports whether a word looks like a misspelt name. In a short word the case counts,
// since a code such as "IL" is not a slip for id.
func isNearMiss(word string, names []string) bool {
	const short = 3
	if utf8.RuneCountInString(word) <= short {
		names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return edits([]rune(word), []rune(name)) > 1 })
	}
	return nearest(word, names) != ""
}
