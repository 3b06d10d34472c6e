package join

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/expr/tree"
	"github.com/dsscan/dsscan/internal/keys"
)

// conditionsOn restates for one side the parts of a condition on the result that its rows can be dropped by.
func (h *hashJoin) conditionsOn(side int, keep expr.Expr) expr.Expr {
	if h.Unmatched[1-side] {
		return expr.Expr{}
	}
	return tree.Restate(keep, func(name string) (string, bool) {
		i := h.Schema.FieldIndices(name)
		if len(i) == 0 || i[0] == len(h.Sources) {
			return "", false
		}
		own, ok := h.columnOn(side, h.Sources[i[0]])
		if !ok {
			return "", false
		}
		return h.inputs[side].Schema().Field(own).Name, true
	})
}

// columnOn returns a side's column that has the values of a source: itself, or the key that it must equal.
func (h *hashJoin) columnOn(side int, source Source) (int, bool) {
	if source.Side == side {
		return source.Column, true
	}
	for _, key := range h.Keys {
		own, other := h.inputs[side].Schema().Field(key.Columns[side]), h.inputs[1-side].Schema().Field(key.Columns[1-side])
		if key.Columns[1-side] == source.Column && h.Unmatched == [2]bool{} && keys.CanSieve(own.Type) && countAlike(own.Type, other.Type) {
			return key.Columns[side], true
		}
	}
	return 0, false
}

// onlyWanted reports whether the result has a column nowhere but among the wanted ones.
func (h *hashJoin) onlyWanted(source Source, wanted []string) bool {
	for i, own := range h.Sources {
		if field := h.Schema.Field(i); own == source && (!slices.Contains(wanted, field.Name) || column.Decoded(field.Type) != field.Type) {
			return false
		}
	}
	return true
}

// codesOfProbe returns the probe side's columns that may come as codes: those that are only passed on to
// a consumer that wants them so; and a sole key of text, or text that is compared with constants, which is then tried once for each entry.
func (t *hashTable) codesOfProbe(wanted []string) (names []string) {
	for i, field := range t.inputs[t.probe].Schema().Fields() {
		source := Source{t.probe, i}
		isRead := slices.Contains(t.Reads, source)
		if isRead && (t.lookup != nil || t.folded == nil || !column.IsText(field.Type)) || !t.onlyWanted(source, wanted) {
			continue
		}
		isKey := slices.ContainsFunc(t.Keys, func(key HashKey) bool { return key.Columns[t.probe] == i })
		if !isKey && (isRead || slices.Contains(t.Sources, source)) || isKey && t.looksUpEntries(i, field) {
			names = append(names, field.Name)
		}
	}
	return names
}

func (t *hashTable) looksUpEntries(i int, field arrow.Field) bool {
	by := t.inputs[t.probe].keys
	return len(by) == 1 && by[0].Column == i && !t.encoded[0] && column.IsText(field.Type)
}
