// Package remedy tells a program which options an error or a notice advises it to set.
package remedy

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Remedy is an option to set. An error that advises one wraps it, so [errors.As] finds the first.
type Remedy struct {
	// Option is a field, such as "csv.Format.SkipLines". One that several packages have is like "Format.Encoding".
	Option string
	// Value is as in Go, such as "2" or "csv.DayFirst". It is empty if only the caller can know it.
	Value string
	// Effect is such as "leaves it out". It is empty if the rest of the message tells.
	Effect string
}

// New returns a remedy, for the verb %w of [fmt.Errorf].
func New(option, value, effect string) Remedy { return Remedy{option, value, effect} }

// Setting returns the option with its value, if any, as in "csv.Format.SkipLines = 2".
func (r Remedy) Setting() string {
	if r.Value == "" {
		return r.Option
	}
	return r.Option + " = " + r.Value
}

// Error returns the remedy's words in a message.
func (r Remedy) Error() string { return strings.TrimSpace(r.Setting() + " " + r.Effect) }

// A List holds remedies in a form that can be compared and sent. The zero value has none.
type List string

// Of returns all the remedies that an error wraps.
func Of(err error) List {
	remedies := collect(nil, err)
	if remedies == nil {
		return ""
	}
	encoded, _ := json.Marshal(remedies)
	return List(encoded)
}

// All returns the remedies, in the order of their message.
func (l List) All() (remedies []Remedy) {
	_ = json.Unmarshal([]byte(l), &remedies) // what is no list holds none
	return remedies
}

func collect(remedies []Remedy, err error) []Remedy {
	switch err := err.(type) { //nolint:errorlint // this is the walk that errors.As would end at its first find
	case Remedy:
		if !slices.Contains(remedies, err) {
			return append(remedies, err)
		}
	case interface{ Unwrap() error }:
		return collect(remedies, err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, cause := range err.Unwrap() {
			remedies = collect(remedies, cause)
		}
	}
	return remedies
}
