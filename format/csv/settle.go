package csv

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// A sharedColumn is a column of one name in all the files.
type sharedColumn struct {
	evidence   values.Evidence
	trimmed    int64
	firstWords int64 // the files whose first row has a word here
	column     *values.Column
}

// share gathers the evidence of each column, and returns the conventions that they show.
func share(surveyors []*surveyor) (hints values.Hints) {
	var spellings input.Spellings
	for _, s := range surveyors {
		spellings.Add(s.names)
		hints.Commas, hints.Semicolons = hints.Commas || s.delimiter == ',', hints.Semicolons || s.delimiter == ';'
	}
	foreign := slices.ContainsFunc(surveyors, func(s *surveyor) bool { return s.width > 1 && (s.delimiter == ';') != hints.Semicolons })
	columns := map[string]*sharedColumn{}
	for _, s := range surveyors {
		own := values.Hints{Commas: s.delimiter == ',', Semicolons: s.delimiter == ';'}
		for c := range s.names {
			own.Learn(&s.found.evidence[c])
		}
		s.shared = make([]*sharedColumn, s.width)
		for c, name := range s.names {
			key := spellings.Key(name)
			if columns[key] == nil {
				columns[key] = &sharedColumn{}
			}
			shared := columns[key]
			s.shared[c] = shared
			s.found.evidence[c].Commit(s.spellings, &own, foreign)
			shared.evidence.Merge(&s.found.evidence[c])
			shared.firstWords += int64(count(s.startsWithWord(c)))
			if !s.text.Sampled {
				shared.trimmed += s.found.trimmed[c]
			}
		}
	}
	for _, shared := range columns {
		hints.Learn(&shared.evidence)
	}
	return hints
}

// settle gives the columns their types, and tells the user what was dropped or stays text.
func settle(ctx context.Context, surveyors []*surveyor, opts input.Options) ([]format.File, error) {
	hints := share(surveyors)
	surveyors = slices.DeleteFunc(surveyors, func(s *surveyor) bool { return s.text.Sampled })
	files := make([]format.File, len(surveyors))
	for i, s := range surveyors {
		if err := s.checkUnits(); err != nil {
			return nil, s.text.Place(ctx, err)
		}
		// A delimiter at the end of each line makes a column with no name and no values.
		kept := s.width
		for kept > 1 && s.hasHeader && s.header[kept-1] == "" && !s.shared[kept-1].evidence.Filled() && !s.named[kept-1] {
			kept--
		}
		fields := make([]arrow.Field, kept)
		for c, name := range s.names[:kept] {
			if err := s.resolve(c, &hints, opts); err != nil {
				return nil, &format.Error{Path: s.text.Path, Column: name, Err: err}
			}
			s.file.columns = append(s.file.columns, s.shared[c].column)
			fields[c] = arrow.Field{Name: name, Type: s.shared[c].column.Type, Nullable: true}
		}
		s.report(opts)
		s.file.Fields = arrow.NewSchema(fields, nil)
		files[i] = s.file
	}
	return files, nil
}

func (s *surveyor) startsWithWord(c int) bool {
	if s.found.first == nil {
		return false
	}
	class := (&values.Observer{Dialect: s.spellings}).Classify(s.found.first[c])
	return class == values.Word || class == values.Answer
}

// holdsNumber reports whether a value is a number, or is like 12a or <0.5 rather than like m3 or 1/s.
func holdsNumber(value string) bool {
	digit, letter := strings.IndexFunc(value, unicode.IsDigit), strings.IndexFunc(value, unicode.IsLetter)
	return digit >= 0 && (letter < 0 || digit < letter && !strings.Contains(value, "/"))
}

// checkUnits fails if the first row has no number in any column of numbers, and makes text of one.
func (s *surveyor) checkUnits() error {
	spoiled := ""
	for c, value := range s.found.first {
		switch shared := s.shared[c]; {
		case !shared.evidence.AreNumbersBut(shared.firstWords):
		case holdsNumber(value):
			return nil
		case s.startsWithWord(c) && s.declared[c] == nil && spoiled == "":
			spoiled = s.names[c]
		}
	}
	if spoiled == "" || !s.hasHeader {
		return nil
	}
	return doubt(s.found.firstAt, "the first row has text where column %q has only numbers, as a row of units would; %w, and %w or %w", spoiled,
		remedy.New("csv.Format.SkipRows", "1", "leaves it out"),
		remedy.New("csv.Format.AllText", "true", ""), remedy.New("hive.Options.Types", "", "reads it as data"))
}

// resolve gives a column its type, if no earlier file has.
func (s *surveyor) resolve(c int, hints *values.Hints, opts input.Options) (err error) {
	shared := s.shared[c]
	if shared.column == nil {
		var notice error
		shared.column = new(values.Column)
		switch {
		case s.declared[c] != nil:
			*shared.column, err = shared.evidence.Declare(s.declared[c], s.spellings, hints)
		case s.like[c] != nil:
			*shared.column, err = shared.evidence.Declare(shared.evidence.Holding(s.like[c], s.spellings, hints), s.spellings, hints)
		default:
			*shared.column, notice = shared.evidence.Resolve(s.spellings, hints)
		}
		opts.Explain(s.text.Path, s.names[c], notice)
	}
	if s.found.trimmed[c] > 0 { // the first file that has any speaks for all
		s.noteTrimmed(c, shared.trimmed, shared.column.Type)
		shared.trimmed = 0
	}
	return err
}

func (s *surveyor) noteTrimmed(c int, trimmed int64, t arrow.DataType) {
	if trimmed > 0 && values.IsText(t) {
		s.notice("column %q has %s with spaces around, which are removed; %w",
			s.names[c], input.Count(trimmed, "value", "values"), remedy.New("csv.Format.KeepSpaces", "true", "keeps them"))
	}
}

func (s *surveyor) report(opts input.Options) {
	empty := s.found.empty + s.blankAtEnd
	if empty > 0 {
		s.notice("dropped %s; %w", input.Count(empty, "empty row", "empty rows"), remedy.New("csv.Format.KeepEmptyRows", "true", "keeps such rows"))
	}
	if s.found.headers > 0 {
		s.notice("dropped %s of the header", input.Count(s.found.headers, "repeat", "repeats"))
	}
	for _, notice := range s.notices {
		opts.Say(s.text.Path, notice)
	}
}
