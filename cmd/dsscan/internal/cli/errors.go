package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/dsscan/dsscan/cmd/dsscan/internal/display"
	"github.com/dsscan/dsscan/exec/sql"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format/remedy"
)

// A wrongCall is a fault in the command line itself, whatever the data.
type wrongCall struct{ error }

func (w wrongCall) Unwrap() error { return w.error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// report prints an error, draws its place if it is in an expression, and returns the exit status.
func report(con *console, command string, err error) int {
	message, drawing := err.Error(), ""
	_, isWrongCall := errors.AsType[wrongCall](err)
	if fault, ok := errors.AsType[*sql.Error](err); ok {
		message = fmt.Sprintf("line %d, column %d: %s", fault.Line, fault.Column, fault.Message)
		drawing = display.Caret(fault.Caret, con.width)
	} else if fault := expressionFault(err); fault != nil {
		before := utf8.RuneCountInString(fault.Text[:min(fault.Pos, len(fault.Text))])
		message = fmt.Sprintf("%s (character %d)", strings.Replace(message, fault.Error(), fault.Message, 1), before+1)
		drawing = display.Caret(fault.Caret(), con.width)
	} else if isWrongCall {
		message += " (see " + command + " --help)"
	}
	con.say(strings.ReplaceAll(withFlags(message, remedy.Of(err)), "\n", "; "))
	con.print(drawing)
	if isWrongCall {
		return exitWrongCall
	}
	return exitFailure
}

// expressionFault returns the error within err that points into an expression, or nil.
func expressionFault(err error) *expr.Error {
	if fault, ok := errors.AsType[*expr.Error](err); ok && fault.Text != "" {
		return fault
	}
	return nil
}

// flagsMeant maps the words of SQL and of other tools to flags.
var flagsMeant = map[string]string{
	"where": "filter", "columns": "select", "order-by": "sort", "sort-by": "sort", "head": "limit", "unique": "distinct",
	"sep": "delimiter", "separator": "delimiter", "overwrite": "mode", "append": "mode", "having": "then", "qualify": "filter",
}

func explainFlagError(command *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return wrongCallf("--%s %q: %w", invalid.GetFlag().Name, invalid.GetValue(), invalid.Unwrap())
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if ok && strings.HasPrefix(unknown.GetSpecifiedName(), " ") {
		return wrongCallf("an argument that starts with -- is a flag; put -- by itself before a statement that starts with a comment")
	}
	if !ok {
		return wrongCall{err}
	}
	typed := unknown.GetSpecifiedName()
	if unknown.GetSpecifiedShortnames() != "" { // -filter for --filter
		typed = unknown.GetSpecifiedShortnames()
	}
	if meant := nearestFlag(command.Flags(), typed); meant != "" {
		return wrongCallf("%w; did you mean --%s?", err, meant)
	}
	return wrongCall{err}
}

// nearestFlag borrows cobra's suggestions, which it makes for commands only.
func nearestFlag(flags *pflag.FlagSet, typed string) string {
	if flags.Lookup(flagsMeant[typed]) != nil {
		return flagsMeant[typed]
	}
	var parent cobra.Command
	flags.VisitAll(func(flag *pflag.Flag) {
		parent.AddCommand(&cobra.Command{Use: flag.Name, Hidden: flag.Hidden, Run: func(*cobra.Command, []string) {}})
	})
	for _, word := range slices.Sorted(maps.Keys(flagsMeant)) {
		if flags.Lookup(flagsMeant[word]) != nil {
			parent.AddCommand(&cobra.Command{Use: word, Run: func(*cobra.Command, []string) {}})
		}
	}
	for parent.SuggestionsMinimumDistance = range min(3, len(typed)-1) {
		if near := parent.SuggestionsFor(strings.ReplaceAll(typed, "_", "-")); len(near) > 0 {
			return cmp.Or(flagsMeant[near[0]], near[0])
		}
	}
	return ""
}
