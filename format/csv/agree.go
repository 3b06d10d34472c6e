package csv

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

var (
	asNames         = remedy.New("csv.Format.Header", "csv.HeaderPresent", "reads it as names")
	errAdviseHeader = fmt.Errorf("%w, and %w as data", asNames, setNoHeader)
)

type preparer func(Format, *input.Text, format.Handle) (*surveyor, error)

// agree prepares again the files whose first row turns out to be other than it seemed.
func (f Format) agree(ctx context.Context, files []*surveyor, opts input.Options, prepare preparer) error {
	if f.Header != DetectHeader {
		return nil
	}
	c := newCouncil(files, opts)
	for _, s := range files {
		hasHeader, err := c.decide(s.layout)
		if err == nil && hasHeader != s.hasHeader && s.width > 0 {
			f.Header = HeaderAbsent
			if hasHeader {
				f.Header = HeaderPresent
			}
			err = s.prepareAgain(ctx, f, prepare)
		}
		if err != nil && !s.text.Sampled {
			return s.text.Place(ctx, err)
		}
		if !hasHeader && s == files[0] && s.width != c.schemaWidth {
			s.notice("the first row is read as data, as it looks like data; %w", asNames)
		}
	}
	return nil
}

func (s *surveyor) prepareAgain(ctx context.Context, f Format, prepare preparer) error {
	h, err := s.text.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	again, err := prepare(f, s.text, h)
	if err == nil {
		*s = *again
	}
	return err
}

// A council decides whether the files of a source have a header: all do, or none.
type council struct {
	declared    map[string]bool // in lower case, as are the others
	sure        map[string]bool // the names in what is surely a header
	uses        map[string]int  // how many first rows have a value
	widths      map[int]int     // how many tables have so many columns
	schemaWidth int             // 0 if no schema is given

	headed, headless *layout // the first file that surely is so
}

func newCouncil(files []*surveyor, opts input.Options) *council {
	c := &council{declared: map[string]bool{}, sure: map[string]bool{}, uses: map[string]int{}, widths: map[int]int{}}
	for _, field := range slices.Concat(opts.Fields(), opts.Like) {
		c.declared[strings.ToLower(field.Name)] = true
	}
	if opts.Schema != nil {
		c.schemaWidth = opts.Schema.NumFields()
	}
	for _, s := range files {
		names := s.foldedTop()
		if declared := countFunc(names, func(name string) bool { return c.declared[name] }); declared > 0 &&
			(s.verdict != surelyData || declared == len(names)) {
			s.verdict = surelyNames
		}
		if s.verdict == surelyNames && c.headed == nil {
			c.headed = s.layout
		}
		c.widths[s.width]++
		for _, name := range names {
			c.uses[name]++
			c.sure[name] = c.sure[name] || s.verdict == surelyNames
		}
	}
	for _, s := range files {
		names := s.foldedTop()
		if sure := countFunc(names, func(name string) bool { return c.sure[name] }); sure > 0 && sure == len(names) {
			s.verdict = surelyNames
		}
		if s.verdict == surelyData && c.headless == nil {
			c.headless = s.layout
		}
	}
	return c
}

// foldedTop returns the distinct values of the first row, in lower case.
func (l *layout) foldedTop() (names []string) {
	for _, name := range l.top {
		if name != "" {
			names = append(names, strings.ToLower(name))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// decide reports whether a file has a header.
func (c *council) decide(l *layout) (bool, error) {
	names := l.foldedTop()
	shared := countFunc(names, func(name string) bool { return c.uses[name] > 1 })
	switch {
	case l.verdict == surelyNames || l.width == 0:
		return true, nil
	case l.verdict == surelyData && c.headed != nil:
		return false, doubt(l.topAt, "this file has no header, but %s has one; %w or %w holds for all", c.headed.text.Path, setHeader, setNoHeader)
	case l.verdict == surelyData, l.verdict == unclear && l.width == c.schemaWidth:
		return false, nil
	case c.headless != nil && c.headed == nil:
		if l.fitsAsDataOf(c.headless) {
			return false, nil
		}
		return false, doubt(l.topAt, "this file seems to have a header, but %s has none; %w or %w holds for all", c.headless.text.Path, setHeader, setNoHeader)
	case l.width == c.schemaWidth:
		return false, doubt(l.topAt, "the first row has none of the names that %w gives; if it is no header, use %w",
			remedy.New("hive.Options.Schema", "", ""), setNoHeader)
	case slices.ContainsFunc(names, func(name string) bool { return c.sure[name] }), shared == len(names) && c.widths[l.width] > 1:
		return true, nil
	case l.verdict == unclear:
		return false, doubt(l.topAt, "the first row could be a header or data; %w", errAdviseHeader)
	case shared == 0 && c.widths[l.width] > 1:
		return false, doubt(l.topAt, "the first row has no name in common with that of any other file; %w", errAdviseHeader)
	}
	return true, nil
}

// fitsAsDataOf reports whether the first row could be a row of another file's table.
func (l *layout) fitsAsDataOf(other *layout) bool {
	var observer values.Observer
	for i, value := range l.top[:min(len(l.top), len(other.typedColumns))] {
		if other.typedColumns[i] && observer.Classify(value) == values.Word {
			return false
		}
	}
	return l.width == other.width
}
