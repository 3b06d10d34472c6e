package csv

import (
	"errors"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/format/internal/values"
)

const sampleRecords = 200

// A reading is the start of a file as one dialect divides it.
type reading struct {
	dialect
	text    []byte
	records []sampled // without the blank ones
	share   float64   // of the records that have width fields
	broken  bool      // a quote is out of place
	rival   byte      // another delimiter that divides the text as well
}

type sampled struct {
	start, end int
	fields     []values.Cell
	afterBlank bool
}

// readSample divides text, which is the whole file or else is cut anywhere.
func readSample(d dialect, text []byte, whole bool) *reading {
	r := &reading{dialect: d, text: text}
	counts := map[int]int{}
	afterBlank := false
	var all []values.Cell
	for at := 0; at < len(text) && len(r.records) < sampleRecords; {
		more, next, err := d.record(all, text, at)
		if err != nil {
			r.broken = whole || !errors.Is(err, errIncomplete)
			break
		}
		fields := more[len(all):]
		if blank := d.isBlank(text[at:next]); blank {
			afterBlank = true
		} else if len(fields) > 0 {
			r.records = append(r.records, sampled{at, next, fields, afterBlank})
			counts[len(fields)]++
			all, afterBlank = more, false
		}
		at = next
	}
	// Titles outnumber the rows of a short table, so any width above 1 is preferred.
	r.width = 1
	most := 0
	for _, record := range r.records {
		if n := len(record.fields); n > 1 && (counts[n] > most || counts[n] == most && record.afterBlank) {
			r.width, most = n, counts[n]
		}
	}
	r.share = float64(most) / float64(max(1, len(r.records)))
	return r
}

// value returns a field's content.
func (r *reading) value(c values.Cell) string {
	if r.trims() {
		c = trim(r.text, c)
	}
	if !r.isQuoted(r.text, c) {
		return c.In(r.text)
	}
	content := slices.Clone(r.text[c.Start+1 : c.Start+c.Len-1])
	return r.unescape(content, values.Cell{Len: c.Len - 2}).In(content)
}

func (r *reading) classify(observer *values.Observer, value string) values.Class {
	if slices.Contains(r.nulls, value) {
		return values.Missing
	}
	return observer.Classify(value)
}

// line returns a record as it is written, without its line end.
func (r *reading) line(record sampled) string {
	return strings.TrimRight(values.Cell{Start: int32(record.start), Len: int32(record.end - record.start)}.In(r.text), "\r\n")
}

// linesBefore counts as skipLine does.
func (r *reading) linesBefore(record sampled) (n int) {
	for at := 0; at < record.start; n++ {
		at, _ = r.skipLine(r.text, at)
	}
	return n
}

func (r *reading) filled(record sampled) int {
	return countFunc(record.fields, func(field values.Cell) bool { return strings.TrimSpace(r.value(field)) != "" })
}

func (r *reading) allQuoted(record sampled) bool {
	return !slices.ContainsFunc(record.fields, func(field values.Cell) bool { return !r.isQuoted(r.text, field) })
}

// names returns a header's names as they are written.
func (r *reading) names(record sampled) []string {
	names := make([]string, r.width)
	for i, field := range record.fields[:min(len(record.fields), r.width)] {
		names[i] = strings.Clone(r.value(field))
		if !r.keepSpaces {
			names[i] = strings.Trim(strings.TrimSpace(names[i]), byteOrderMark)
		}
	}
	return names
}
