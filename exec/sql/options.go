package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/syntax"
)

// A setter takes the values of one option, of COPY or of a table function.
type setter func(syntax.Option) error

// setOptions refuses an option that is unknown or repeated.
func setOptions(of string, options []syntax.Option, setters map[string]setter) error {
	seen := map[string]bool{}
	for _, option := range options {
		name := strings.ToLower(option.Name.Text)
		switch {
		case setters[name] == nil:
			return option.Name.Errorf("the option %s is not supported; %s takes %s", option.Name.Text, of, strings.Join(slices.Sorted(maps.Keys(setters)), ", "))
		case seen[name]:
			return option.Name.Errorf("the option %s is given twice", option.Name.Text)
		}
		seen[name] = true
		if err := setters[name](option); err != nil {
			return err
		}
	}
	return nil
}

// textsOf returns what some constants spell, and those in lists. A bare word stands for itself.
func textsOf(values []*syntax.Node) (texts []string, err error) {
	for _, value := range values {
		switch {
		case value.Is(syntax.ListValue):
			items, err := textsOf(value.Args)
			if err != nil {
				return nil, err
			}
			texts = append(texts, items...)
		case value.IsKind(syntax.String, syntax.Column, syntax.Number, syntax.Bool):
			texts = append(texts, value.Text)
		default:
			return nil, value.Errorf("expected text in single quotes, a number, true or false")
		}
	}
	return texts, nil
}

func list(to *[]string) setter {
	return func(o syntax.Option) (err error) {
		if *to, err = textsOf(o.Values); err == nil && len(*to) == 0 {
			err = o.Name.Errorf("%s needs a value", o.Name.Text)
		}
		return err
	}
}

// single takes one value, of which set says whether it is what was wanted. No value means true.
func single(wanted string, set func(string) bool) setter {
	return func(o syntax.Option) error {
		texts, err := textsOf(o.Values)
		if o.Values == nil && strings.HasPrefix(wanted, "true") {
			texts = []string{"true"}
		}
		if err == nil && (len(texts) != 1 || !set(texts[0])) {
			err = o.Name.Errorf("%s takes %s", o.Name.Text, wanted)
		}
		return err
	}
}

func text(to *string) setter {
	return single("text", func(value string) bool {
		*to = value
		return true
	})
}

func choice(to *string, words ...string) setter {
	return single(strings.Join(words, ", "), func(value string) bool {
		*to = strings.ToLower(value)
		return slices.Contains(words, *to)
	})
}

func flag(set func(bool)) setter {
	return single("true or false", func(value string) bool {
		on, err := strconv.ParseBool(value)
		set(on)
		return err == nil
	})
}

// always is an option for what is done anyway.
var always = single("true only", func(value string) bool {
	on, _ := strconv.ParseBool(value)
	return on
})

func integer(least int, set func(int)) setter {
	return single("a whole number of "+strconv.Itoa(least)+" or more", func(value string) bool {
		n, err := strconv.Atoi(value)
		set(n)
		return err == nil && n >= least
	})
}

func character(to *byte) setter {
	return single("one ASCII character", func(value string) bool {
		value = strings.ReplaceAll(value, `\t`, "\t")
		if len(value) == 1 {
			*to = value[0]
		}
		return len(value) == 1
	})
}

// fields takes names and their types.
func fields(set func([]arrow.Field)) setter {
	return func(o syntax.Option) error {
		if !o.Values[0].Is(syntax.StructPack) {
			return o.Name.Errorf("%s takes names and types, as in {'zip': 'VARCHAR'}", o.Name.Text)
		}
		var all []arrow.Field
		for pair := range slices.Chunk(o.Values[0].Args, 2) {
			field, rest, err := cell.CutType(pair[1].Text)
			if err != nil || rest != "" {
				return pair[1].Errorf("unknown type %q", pair[1].Text)
			}
			field.Name, field.Nullable = pair[0].Text, true
			all = append(all, field)
		}
		set(all)
		return nil
	}
}
