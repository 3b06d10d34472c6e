// Package model is the tests' oracle: tables as plain Go values, made at random from a seed, and
// expressions that are evaluated one row at a time with arbitrary precision. It is slow and simple
// on purpose, and shares no code with what it checks.
//
// A value's Go type follows its Arrow type:
//
//	nil             null
//	bool            booleans
//	int64           signed integers; dates, times, timestamps and durations, in the type's unit
//	uint64          unsigned integers
//	float64         floats of any width
//	decimal128.Num  decimals of up to 128 bits, unscaled
//	decimal256.Num  decimals of 256 bits, unscaled
//	string          text and binary
//	[]any           a list's elements, a struct's fields, or a map's entries, each a []any{key, value}
//
// A dictionary holds the values of its value type. Misuse panics, since only tests call this.
package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// A Row holds one value for each column.
type Row = []any

// A Table is a schema and its rows. Its methods, but for Append, leave it as it is.
type Table struct {
	Schema *arrow.Schema
	Rows   []Row
}

// Index returns the position of a column.
func (t *Table) Index(name string) int {
	found := t.Schema.FieldIndices(name)
	if len(found) != 1 {
		panic(fmt.Sprintf("model: %d columns are named %q", len(found), name))
	}
	return found[0]
}

// Names lists the columns.
func (t *Table) Names() []string {
	names := make([]string, t.Schema.NumFields())
	for i := range names {
		names[i] = t.Schema.Field(i).Name
	}
	return names
}

// Column returns the values of a column.
func (t *Table) Column(name string) []any { return t.column(t.Index(name)) }

func (t *Table) column(index int) []any {
	values := make([]any, len(t.Rows))
	for i, row := range t.Rows {
		values[i] = row[index]
	}
	return values
}

// With replaces the column of that name, or else adds it last.
func (t *Table) With(field arrow.Field, values []any) *Table {
	fields := t.Schema.Fields()
	at := slices.Index(t.Names(), field.Name)
	if at < 0 {
		at, fields = len(fields), append(fields, field)
	}
	fields[at] = field
	out := &Table{Schema: arrow.NewSchema(fields, nil), Rows: make([]Row, len(t.Rows))}
	for i, row := range t.Rows {
		out.Rows[i] = make(Row, len(fields))
		copy(out.Rows[i], row)
		out.Rows[i][at] = values[i]
	}
	return out
}

// Select keeps the named columns, in the order given.
func (t *Table) Select(names ...string) *Table {
	out := &Table{Schema: arrow.NewSchema(nil, nil), Rows: make([]Row, len(t.Rows))}
	for _, name := range names {
		out = out.With(t.Schema.Field(t.Index(name)), t.Column(name))
	}
	return out
}

// Derive is With for the values of an expression.
func (t *Table) Derive(name string, e *Expr) (*Table, error) {
	values, err := e.EvalAll(t)
	if err != nil {
		return nil, err
	}
	return t.With(arrow.Field{Name: name, Type: e.Type, Nullable: true}, values), nil
}

// Filter keeps the rows where the condition is true.
func (t *Table) Filter(condition *Expr) (*Table, error) {
	out := &Table{Schema: t.Schema}
	var failure error
	for _, row := range t.Rows {
		keep, err := condition.Match(t.Schema, row)
		failure = graver(failure, err)
		if keep {
			out.Rows = append(out.Rows, row)
		}
	}
	if failure != nil {
		return nil, failure
	}
	return out, nil
}

// Slice skips offset rows and keeps at most limit; a negative limit keeps the rest.
func (t *Table) Slice(offset, limit int) *Table {
	rows := t.Rows[min(offset, len(t.Rows)):]
	if limit >= 0 {
		rows = rows[:min(limit, len(rows))]
	}
	return &Table{Schema: t.Schema, Rows: slices.Clip(rows)}
}

// A SortKey is one column to sort by.
type SortKey struct {
	Column           string
	Desc, NullsFirst bool
}

// Sort orders the rows stably. Null is last in either direction, unless a key asks for it first.
func (t *Table) Sort(keys ...SortKey) *Table {
	rows := slices.Clone(t.Rows)
	for _, key := range slices.Backward(keys) {
		at := t.Index(key.Column)
		slices.SortStableFunc(rows, func(a, b Row) int {
			reversed := key.Desc
			if a[at] == nil || b[at] == nil {
				reversed = key.NullsFirst
			}
			if reversed {
				return Compare(b[at], a[at])
			}
			return Compare(a[at], b[at])
		})
	}
	return &Table{Schema: t.Schema, Rows: rows}
}

// Groups splits the rows by the values of the named columns, which [Compare] tells apart.
// Groups come in the order of their keys, and keep the order of their rows.
func (t *Table) Groups(names ...string) []*Table {
	keys := make([]SortKey, len(names))
	for i, name := range names {
		keys[i].Column = name
	}
	sorted := t.Sort(keys...)
	keyRows := sorted.Select(names...).Rows
	var groups []*Table
	for i, row := range sorted.Rows {
		if i == 0 || Compare(keyRows[i-1], keyRows[i]) != 0 {
			groups = append(groups, &Table{Schema: t.Schema})
		}
		last := groups[len(groups)-1]
		last.Rows = append(last.Rows, row)
	}
	return groups
}

// Distinct keeps the first of each set of equal rows, in sorted order.
func (t *Table) Distinct() *Table {
	out := &Table{Schema: t.Schema}
	for _, group := range t.Groups(t.Names()...) {
		out.Rows = append(out.Rows, group.Rows[0])
	}
	return out
}

// String shows the columns and the first rows.
func (t *Table) String() string {
	const shown = 20
	var text strings.Builder
	fmt.Fprintf(&text, "%d rows of %s", len(t.Rows), describe(t.Schema))
	for i, row := range t.Slice(0, shown).Rows {
		fmt.Fprintf(&text, "\n%4d %s", i, Show(row))
	}
	return text.String()
}

func describe(schema *arrow.Schema) string {
	var columns []string
	for _, field := range schema.Fields() {
		columns = append(columns, fmt.Sprintf("%s: %s", field.Name, field.Type))
	}
	return "(" + strings.Join(columns, ", ") + ")"
}
