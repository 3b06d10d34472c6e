package cli

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/pflag"
)

// value is a flag that passes its text to a function.
type value struct {
	placeholder string // stands for the text in the help
	set         func(string) error
}

func (v value) Set(text string) error { return v.set(text) }
func (v value) Type() string          { return v.placeholder }
func (v value) String() string        { return "" }

// parsed is a flag that stores what parse makes of its text.
func parsed[T any](placeholder string, to *T, parse func(string) (T, error)) pflag.Value {
	return value{placeholder, func(text string) (err error) {
		*to, err = parse(text)
		return err
	}}
}

func verbatim(text string) (string, error) {
	if text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// atLeast parses a whole number.
func atLeast[N int | int64](least N) func(string) (N, error) {
	return func(text string) (N, error) {
		n, err := strconv.ParseInt(strings.ReplaceAll(text, "_", ""), 10, 64)
		if err != nil || int64(N(n)) != n || N(n) < least {
			return 0, fmt.Errorf("expected a whole number of %d or more", least)
		}
		return N(n), nil
	}
}

// parseSize reads a number of bytes. KB, MB and so on are powers of 1000; KiB and K are of 1024.
func parseSize(text string) (int64, error) {
	digits := strings.TrimRightFunc(text, unicode.IsLetter)
	size, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit := strings.ToLower(text[len(digits):])
	if unit != "" && unit != "b" {
		power := strings.IndexByte("kmgt", unit[0]) + 1
		base := map[string]float64{"": 1024, "i": 1024, "ib": 1024, "b": 1000}[unit[1:]]
		if power == 0 {
			size = 0
		}
		size *= math.Pow(base, float64(power))
	}
	if err != nil || size < 1 || size >= 1<<62 {
		return 0, errors.New("expected a size such as 256MiB or 2GB")
	}
	return int64(size), nil
}

// parseCharacter reads one ASCII character, or the name of one that is hard to type.
func parseCharacter(text string) (byte, error) {
	switch {
	case text == `\t` || text == "tab":
		return '\t', nil
	case text == "space":
		return ' ', nil
	case len(text) != 1 || text[0] > unicode.MaxASCII:
		return 0, errors.New("expected one ASCII character, tab or space")
	}
	return text[0], nil
}

// A choice is a word that a flag accepts, and its meaning.
type choice[T any] struct {
	word    string
	meaning T
}

type choices[T any] []choice[T]

func (cs choices[T]) words() []string {
	words := make([]string, len(cs))
	for i, c := range cs {
		words[i] = c.word
	}
	return words
}

// String lists the words as prose does.
func (cs choices[T]) String() string {
	words := cs.words()
	return strings.Join(words[:len(words)-1], ", ") + " or " + words[len(words)-1]
}

func (cs choices[T]) parse(text string) (meaning T, err error) {
	for _, c := range cs {
		if strings.EqualFold(c.word, text) {
			return c.meaning, nil
		}
	}
	return meaning, fmt.Errorf("expected %s", cs)
}

// splitNames reads names that commas separate. One in backticks or double quotes may hold anything.
func splitNames(text string) ([]string, error) {
	var names []string
	for _, part := range splitUnquoted(text, ',') {
		name := unquote(part)
		if name == "" {
			return nil, errors.New("expected column names, separated by commas")
		}
		names = append(names, name)
	}
	return names, nil
}

func splitUnquoted(text string, separator byte) []string {
	var parts []string
	var quote byte
	start := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '`' || c == '"':
			quote = c
		case c == separator:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}

func unquote(name string) string {
	name = strings.TrimSpace(name)
	if n := len(name); n >= 2 && name[0] == name[n-1] && (name[0] == '`' || name[0] == '"') {
		return strings.ReplaceAll(name[1:n-1], name[:1]+name[:1], name[:1])
	}
	return name
}

// names is a flag that adds to a list of columns each time that it is given.
func names(placeholder string, to *[]string) pflag.Value {
	return value{placeholder, func(text string) error {
		more, err := splitNames(text)
		*to = append(*to, more...)
		return err
	}}
}
