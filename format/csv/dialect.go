package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format/internal/values"
	"github.com/dsscan/dsscan/format/remedy"
)

// likelyDelimiters start with the tab, which is the least likely to be part of a value.
const likelyDelimiters = "\t;|,"

// chooseReading adds to detectDialect what the file's name, its comments and its numbers say.
func (f Format) chooseReading(l *layout, sample []byte, whole bool) (*reading, error) {
	if f.Comment == 0 && f.SkipLines == 0 && bytes.HasPrefix(sample, []byte("#")) && f.Delimiter != '#' && f.Quote != '#' {
		if r, err := f.readComments(l, sample, whole); r != nil || err != nil {
			return r, err
		}
	}
	r := f.detectDialect(sample, whole)
	if f.Delimiter != 0 {
		return r, nil
	}
	if strings.Contains(strings.ToLower(path.Base(l.text.Path))+".", ".tsv.") && (r.width == 1 || len(r.records[0].fields) == 1 || r.share < 1) {
		f.Delimiter = '\t'
		if tabs := f.detectDialect(sample, whole); tabs.width > 1 || r.width == 1 || len(r.records[0].fields) == 1 {
			return tabs, nil
		}
	}
	if r.delimiter == ',' && r.isColumnOfCommaNumbers() {
		f.Delimiter = ';'
		return f.detectDialect(sample, whole), nil
	}
	if r.rival != 0 {
		return nil, doubt(l.records.Start, "both %q and %q divide every line alike; %w says which is meant", r.delimiter, r.rival, setDelimiter)
	}
	return r, nil
}

// readComments returns the reading in which # starts a comment, or nil if the last such line above
// the table seems to be part of it.
func (f Format) readComments(l *layout, sample []byte, whole bool) (*reading, error) {
	f.Comment = '#'
	r, err := f.chooseReading(l, sample, whole)
	if err != nil || len(r.records) == 0 {
		return nil, nil // the plain reading may do
	}
	above := bytes.TrimRight(sample[:r.records[0].start], " \r\n"+string(r.delimiter))
	last := sample[bytes.LastIndexAny(above, "\r\n")+1:]
	last = last[:bytes.IndexAny(last, "\r\n")]
	if r.isDoubtfulComment(last) && (!r.records[0].afterBlank || r.width == 1) {
		switch verdict := r.judge(0); {
		case verdict == likelyNames && bytes.HasPrefix(last, []byte("# ")):
			return nil, doubt(l.records.Start, "%q could be a comment or the header; %w", values.Excerpt(string(last)), errAdviseComment)
		case verdict != surelyNames:
			return nil, nil
		}
	}
	r.guessedComment = true
	return r, nil
}

var (
	skipComments     = remedy.New("csv.Format.Comment", "'#'", "skips such lines")
	errAdviseComment = fmt.Errorf("%w, and with %w none is a comment", skipComments, setSkipLines)
)

// isColumnOfCommaNumbers reports whether there is one name, and below it numbers such as 1,5 and 2.
// If all have a comma, they could as well be two columns below a title.
func (r *reading) isColumnOfCommaNumbers() bool {
	var observer values.Observer
	rows := r.records[min(1, len(r.records)):]
	split := countFunc(rows, func(record sampled) bool { return len(record.fields) > 1 })
	return split > 0 && split < len(rows) && len(r.records[0].fields) == 1 && !slices.ContainsFunc(rows, func(record sampled) bool {
		return r.classify(&observer, strings.TrimSpace(r.line(record))) == values.Word
	})
}

// score is 0 if the delimiter seems to be no more than a character in some values.
func (r *reading) score() float64 {
	if r.width == 1 {
		return 0
	}
	score := r.share
	if len(r.records[0].fields) == 1 && r.share < 0.5 {
		// A short table under many titles is all at the end.
		for _, record := range r.records[max(0, len(r.records)-2):] {
			if len(record.fields) != r.width || len(r.records) > maxTitles {
				return 0
			}
		}
	}
	if r.broken {
		score *= 0.6
	}
	return score
}

// detectDialect returns the reading that gives the most regular table.
func (f *Format) detectDialect(text []byte, whole bool) *reading {
	base := dialect{
		delimiter: f.Delimiter, quote: f.Quote, escape: f.Escape, comment: f.Comment,
		keepSpaces: f.KeepSpaces, keepEmpty: f.KeepEmptyRows, padRows: f.PadRows, nulls: f.Nulls,
	}
	if f.Delimiter != 0 {
		return f.detectQuotes(base, text, whole)
	}
	var best *reading
	for _, base.delimiter = range []byte(likelyDelimiters) {
		if base.delimiter != ',' && bytes.IndexByte(text, base.delimiter) < 0 {
			continue
		}
		r := f.detectQuotes(base, text, whole)
		switch {
		case best == nil || r.score() > best.score() || best.score() == 0:
			best = r
		case r.score() == best.score() && (best.delimiter != '\t' || r.width > 2*best.width):
			best = clearer(best, r)
		}
	}
	if best.score() == 0 {
		best.width = 1
	}
	return best
}

// clearer chooses between two readings that are as regular, by how much of each is typed or quoted.
func clearer(a, b *reading) *reading {
	clarity := func(r *reading) float64 {
		var observer values.Observer
		plain, all := 0, 0
		for _, record := range r.records {
			all += len(record.fields)
			plain += countFunc(record.fields, func(field values.Cell) bool {
				return r.isQuoted(r.text, field) || observer.Classify(r.value(field)).Typed()
			})
		}
		return float64(plain) / float64(all)
	}
	switch ofA, ofB := clarity(a), clarity(b); {
	case ofB > ofA || ofB == ofA && b.width > 2*a.width:
		return b
	case ofB == ofA && a.width <= 2*b.width:
		a.rival = b.delimiter
	}
	return a
}

func (f *Format) detectQuotes(d dialect, text []byte, whole bool) *reading {
	d.quote = cmp.Or(d.quote, '"')
	if f.NoQuote {
		d.quote = 0
	}
	if d.escape == d.quote {
		d.escape = 0
	}
	best := readSample(d, text, whole)
	if best.broken && f.Escape == 0 && bytes.Contains(text, []byte{'\\', d.quote}) {
		escaped := d
		escaped.escape = '\\'
		if r := readSample(escaped, text, whole); !r.broken {
			return r
		}
	}
	if f.Quote != 0 || f.NoQuote {
		return best
	}
	// Much TSV has no quoting, which shows only where a quote is out of place.
	best.maybeUnquoted = d.delimiter == '\t' && !best.quotesByHabit()
	failsInFirstRow := len(best.records) == 0 && f.Delimiter != 0 && !bytes.HasPrefix(text, []byte(`"`))
	if best.maybeUnquoted && (best.broken && len(best.records) > 0 || failsInFirstRow) {
		d.quote = 0
		if r := readSample(d, text, whole); r.share == 1 && len(r.records) > 1 {
			return r
		}
	}
	if bytes.IndexByte(text, '"') < 0 && bytes.IndexByte(text, '\'') >= 0 {
		d.quote = '\''
		if r := readSample(d, text, whole); !r.broken && r.width > 1 && (r.share > best.share || r.share == best.share && r.allQuoted(r.records[0])) {
			return r
		}
	}
	return best
}

// quotesByHabit reports whether the first record, or most, have a quoted field.
func (r *reading) quotesByHabit() bool {
	hasQuotes := func(record sampled) bool {
		return slices.ContainsFunc(record.fields, func(field values.Cell) bool { return r.isQuoted(r.text, field) })
	}
	return len(r.records) > 0 && hasQuotes(r.records[0]) || 2*countFunc(r.records, hasQuotes) > len(r.records)
}

func looksLikeJSON(text []byte) bool {
	const space = " \t\r\n"
	rest, isObject := bytes.CutPrefix(bytes.TrimLeft(text, space+"["), []byte("{"))
	return isObject && bytes.HasPrefix(bytes.TrimLeft(rest, space), []byte(`"`))
}
