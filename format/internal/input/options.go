package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
)

// Options tunes Survey and OpenStream.
type Options struct {
	format.OpenOptions
	Encoding   string
	ChunkBytes int64
	// BadRows, if set, receives malformed records, which are then no error.
	BadRows *format.BadRows
}

// Say passes a notice on to the user. It is made as an error is, so that it can have remedies.
func (o Options) Say(path string, notice error) {
	if o.Notify != nil {
		o.Notify(format.NoticeOf(path, notice))
	}
}

// Explain says why a column is text, if it is. That is about the file at path, unless it names another.
func (o Options) Explain(path, column string, why error) {
	if placed, ok := errors.AsType[*format.Error](why); ok {
		path, why = cmp.Or(placed.Path, path), placed.Err
	}
	if why != nil {
		o.Say(path, fmt.Errorf("column %q %w", column, why))
	}
}

// Fields returns those of Types, and then those of Schema.
func (o Options) Fields() []arrow.Field {
	if o.Schema == nil {
		return o.Types
	}
	return slices.Concat(o.Types, o.Schema.Fields())
}

// Declared returns the type that Types or Schema gives each of a file's columns, or nil. A declared
// name that the file lacks stands for the same name in another case.
func (o Options) Declared(names []string) []arrow.DataType {
	fields := o.Fields()
	types := make([]arrow.DataType, len(names))
	if len(fields) == 0 {
		return types
	}
	exact, folded := make(map[string]int, len(names)), make(map[string]int, len(names))
	for i, name := range slices.Backward(names) {
		exact[name], folded[strings.ToLower(name)] = i, i
	}
	for _, field := range fields {
		if i, ok := exact[field.Name]; ok && types[i] == nil {
			types[i] = field.Type
		}
	}
	for _, field := range fields {
		_, taken := exact[field.Name]
		if i, ok := folded[strings.ToLower(field.Name)]; ok && !taken && types[i] == nil {
			types[i] = field.Type
		}
	}
	return types
}
