package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/scanner"
	"github.com/dsscan/dsscan/scanner/inspect"
)

// An Inspection lays out the report on a dataset.
type Inspection struct {
	Style Style
	Width int  // 0 has no bound
	All   bool // shorten no list
}

// How much is shown of a long list.
const (
	mostPartitions = 24
	mostColumns    = 60
	mostRemarks    = 12
	widestProse    = 100
	widestBound    = 32
)

// Draw returns the report's sections, with a blank line between them.
func (v Inspection) Draw(name string, r *inspect.Report) string {
	sections := [][]string{v.summary(name, r), v.schema(r), v.partitions(r)}
	sections = append(sections, v.columns(r)...)
	sections = append(sections, v.history(r), v.metadata(r), v.drift(r), v.advice(r), v.problems(r))
	var text []string
	for _, lines := range sections {
		if len(lines) > 0 {
			text = append(text, strings.Join(lines, "\n")+"\n")
		}
	}
	return strings.Join(text, "\n")
}

func (v Inspection) prose(text, first, rest string) []string {
	return wrap(Escape(text), first, rest, min(v.Width, widestProse))
}

// shorten returns the start of a list, and a line about the rest, if any.
func shorten[T any](v Inspection, list []T, most int) (shown []T, note []string) {
	if v.All || len(list) <= most {
		return list, nil
	}
	return list[:most], []string{v.Style.Dim("and " + Number(int64(len(list)-most)) + " more (see --all)")}
}

func (v Inspection) summary(name string, r *inspect.Report) []string {
	var parts []string
	if r.Rows != scanner.Unknown {
		parts = append(parts, Count(int64(r.Rows), "row"))
	}
	parts = append(parts, Count(r.Files, "file"))
	if len(r.Columns) > 0 {
		parts = append(parts, Count(r.RowGroups, "row group"))
	}
	lines := v.prose(name+": "+strings.Join(append(parts, Bytes(r.Bytes)), ", "), "", "  ")
	lines[0] = v.Style.Bold(lines[0])
	if t := r.Table; t != nil {
		about := fmt.Sprintf("%s table, at version %d", t.Format, t.Version)
		if t.DeletedRows > 0 {
			about += "; its files also hold " + Count(t.DeletedRows, "deleted row")
		}
		lines = append(lines, v.prose(about, "", "  ")...)
	}
	if len(r.Writers) > 0 {
		writers, note := shorten(v, r.Writers, 3)
		lines = append(append(lines, v.prose("written by "+strings.Join(writers, "; "), "", "  ")...), note...)
	}
	return lines
}

// history starts with the latest commit.
func (v Inspection) history(r *inspect.Report) []string {
	if r.Table == nil || len(r.Table.History) == 0 {
		return nil
	}
	s := sheet{headings: []string{"version", "committed", "operation"}, right: []int{0}, loose: []int{2}}
	for _, commit := range slices.Backward(r.Table.History) {
		s.add(fmt.Sprint(commit.Version), commit.Time.UTC().Format("2006-01-02 15:04:05.000Z"), Escape(commit.Operation))
	}
	var note []string
	s.rows, note = shorten(v, s.rows, mostRemarks)
	return append(s.lines(v.Style, v.Width), note...)
}

// schema gives each column of a query, with the nulls and the range of one that is stored whole.
func (v Inspection) schema(r *inspect.Report) []string {
	stored := map[string]inspect.Column{}
	for _, c := range r.Columns {
		stored[c.Name] = c
	}
	s := sheet{headings: []string{"column", "type", "nulls", "min", "max"}, right: []int{2}, loose: []int{0, 1, 3, 4}}
	if len(r.Columns) == 0 {
		s.headings = []string{"column", "type", "", "", ""}
	}
	add := func(name, typeName string, c inspect.Column) {
		s.add(name, Escape(typeName), c.Nulls.String(), bound(c.Min, c.Type), bound(c.Max, c.Type))
	}
	for _, field := range r.Schema {
		name := Escape(field.Name)
		if c, ok := stored[field.Name]; field.Key {
			s.add(name, Escape(field.Type)+" (key)", "", "", "")
		} else if ok {
			add(name, field.Type, c)
		} else {
			s.add(name, Escape(field.Type), "", "", "")
			for _, c := range r.Columns {
				if rest, ok := strings.CutPrefix(c.Name, field.Name); ok && rest != "" && (rest[0] == '.' || rest[0] == '[') {
					add("  "+Escape(rest), c.Type, c)
				}
			}
		}
	}
	var note []string
	s.rows, note = shorten(v, s.rows, mostColumns)
	return append(s.lines(v.Style, v.Width), note...)
}

func bound(text *string, typeName string) string {
	switch {
	case text == nil:
		return ""
	case *text == "":
		return `""`
	case typeName == "uuid":
		return *text
	}
	return Cut(Escape(*text), widestBound)
}

func (v Inspection) partitions(r *inspect.Report) []string {
	if len(r.Partitions) == 0 {
		return nil
	}
	largest := slices.MaxFunc(r.Partitions, func(a, b *inspect.Partition) int { return cmp.Compare(a.Bytes, b.Bytes) })
	tree := partitionTree{all: v.All, largest: largest.Bytes, barWidth: 16}
	if v.Width >= 120 {
		tree.barWidth = 32
	}
	tree.sheet = sheet{headings: []string{"partition", "rows", "files", "size", ""}, right: []int{1, 2, 3}, loose: []int{0}}
	tree.draw(r.Partitions, "", mostPartitions, true)
	lines := tree.lines(v.Style, v.Width)
	if tree.shortened {
		lines = append(lines, v.Style.Dim("not all are shown (see --all)"))
	}
	return lines
}

type partitionTree struct {
	sheet
	all, shortened bool
	largest        int64
	barWidth       int
}

// draw shares so many lines among some siblings. If they are too many, one line sums up the middle ones.
func (t *partitionTree) draw(siblings []*inspect.Partition, indent string, room int, top bool) {
	const leastRoom = 3 // the first, the last, and the line between them
	n := len(siblings)
	head, tail := n, 0
	if !t.all && n > room {
		t.shortened = true
		if room < leastRoom {
			return
		}
		head, tail = room/2, (room-1)/2
	}
	fork, trunk, lastFork, lastTrunk := indent+"├ ", indent+"│ ", indent+"└ ", indent+"  "
	if top {
		fork, trunk, lastFork, lastTrunk = "", "", "", ""
	}
	for i := 0; i < n; i++ {
		if i == head {
			t.line(fork+"… "+Number(int64(n-head-tail))+" more", sizeOf(siblings[head:n-tail]), "")
			i = n - tail
		}
		if i == n-1 {
			fork, trunk = lastFork, lastTrunk
		}
		p, value := siblings[i], "NULL"
		if p.Value != nil {
			value = *p.Value
		}
		t.line(fork+Escape(p.Key+"="+value), p.Size, Style{}.Bar(p.Bytes, t.largest, t.barWidth))
		t.draw(p.Partitions, trunk, max(room/n-1, 0), false)
	}
}

func (t *partitionTree) line(label string, size inspect.Size, bar string) {
	t.add(label, size.Rows.String(), Number(size.Files), Bytes(size.Bytes), bar)
}

func sizeOf(partitions []*inspect.Partition) (sum inspect.Size) {
	for _, p := range partitions {
		sum.Files, sum.Bytes = sum.Files+p.Files, sum.Bytes+p.Bytes
		if sum.Rows == scanner.Unknown || p.Rows == scanner.Unknown {
			sum.Rows = scanner.Unknown
		} else {
			sum.Rows += p.Rows
		}
	}
	return sum
}

// columns says how each is stored and what helps to skip it: in one table if that fits, else in two.
func (v Inspection) columns(r *inspect.Report) [][]string {
	if len(r.Columns) == 0 {
		return nil
	}
	var total int64
	for _, c := range r.Columns {
		total += c.Bytes
	}
	storage := sheet{headings: []string{"stored", "size", "share", "", "compression", "encoding"}, right: []int{1, 2}, loose: []int{0, 4, 5}}
	skipping := sheet{headings: []string{"stored", "overlap", "for skipping"}, right: []int{1}, loose: []int{0, 2}}
	both := sheet{headings: slices.Concat(storage.headings, skipping.headings[1:]), right: []int{1, 2, 6}, loose: []int{0}}
	columns, note := shorten(v, r.Columns, mostColumns)
	for _, c := range columns {
		compression, overlap := strings.Join(c.Compression, ", "), ""
		if c.Bytes > 0 && c.UncompressedBytes > 0 && compression != "none" {
			compression += fmt.Sprintf(" %.1fx", float64(c.UncompressedBytes)/float64(c.Bytes))
		}
		if c.Overlap != nil {
			overlap = percent(*c.Overlap)
		}
		cells := []string{
			Escape(c.Name), Bytes(c.Bytes), percent(float64(c.Bytes) / float64(max(total, 1))), Style{}.Bar(c.Bytes, total, 10),
			compression, strings.Join(c.Encodings, ", "), overlap, aidsOf(c),
		}
		storage.add(cells[:6]...)
		skipping.add(cells[0], cells[6], cells[7])
		both.add(cells...)
	}
	saysMore := func(row []string) bool { return row[1] != "" || row[2] != skipping.rows[0][2] }
	if !slices.ContainsFunc(skipping.rows, saysMore) && note == nil {
		return [][]string{append(storage.lines(v.Style, v.Width), v.prose("for skipping, each has "+skipping.rows[0][2], "", "  ")...)}
	}
	if _, needed := both.widths(0); v.Width == 0 || needed <= v.Width {
		return [][]string{append(both.lines(v.Style, v.Width), note...)}
	}
	return [][]string{append(storage.lines(v.Style, v.Width), note...), append(skipping.lines(v.Style, v.Width), note...)}
}

func percent(share float64) string {
	if share > 0 && share < 0.005 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", 100*share)
}

func aidsOf(c inspect.Column) string {
	var aids []string
	add := func(name string, groups int64) {
		if groups == c.RowGroups {
			aids = append(aids, name)
		} else if groups > 0 {
			aids = append(aids, fmt.Sprintf("%s (%s of %s)", name, Number(groups), Number(c.RowGroups)))
		}
	}
	add("statistics", c.Statistics)
	add("page index", c.PageIndexes)
	add("bloom filter", c.BloomFilters)
	return cmp.Or(strings.Join(aids, ", "), "nothing")
}

// metadata gives a line to each key, with its first value, or with --all to each value.
func (v Inspection) metadata(r *inspect.Report) []string {
	s := sheet{headings: []string{"metadata", "files", "value"}, right: []int{1}, loose: []int{0, 2}}
	hidden := false
	for i, m := range r.Metadata {
		value := "(other values)"
		if m.Value != nil {
			value = clip(*m.Value, widestProse)
		}
		if m.Base64 {
			value = "(in base64) " + value
		}
		repeats := i > 0 && r.Metadata[i-1].Key == m.Key
		if !v.All && (repeats || len(s.rows) == mostRemarks) {
			hidden = true
		} else {
			s.add(clip(m.Key, widestProse), Number(m.Files), value)
		}
	}
	switch {
	case len(s.rows) == 0:
		return nil
	case hidden:
		return append(s.lines(v.Style, v.Width), v.Style.Dim("not all keys and values are shown (see --all)"))
	}
	return s.lines(v.Style, v.Width)
}

func (v Inspection) drift(r *inspect.Report) []string {
	var remarks []string
	for _, d := range r.Drift {
		how := "is " + d.Type + ", not " + d.Expected + ", in"
		if d.Type == "" {
			how = "is missing from"
		} else if d.Expected == "" {
			how = "(" + d.Type + ") is not in the schema, but in"
		}
		remarks = append(remarks, fmt.Sprintf("%s %s %s, first %s", d.Column, how, Count(d.Files, "file"), d.First))
	}
	return v.list("schema drift", remarks)
}

func (v Inspection) list(title string, remarks []string) []string {
	if len(remarks) == 0 {
		return nil
	}
	lines := []string{v.Style.Bold(title)}
	remarks, note := shorten(v, remarks, mostRemarks)
	for _, remark := range remarks {
		lines = append(lines, v.prose(remark, "- ", "  ")...)
	}
	return append(lines, note...)
}

// advice never breaks a command's line, so that it can be pasted.
func (v Inspection) advice(r *inspect.Report) []string {
	if len(r.Advice) == 0 {
		return nil
	}
	lines := []string{v.Style.Bold("advice")}
	for _, advice := range r.Advice {
		lines = append(append(lines, v.prose(advice.Message, "- ", "  ")...), "    "+Escape(advice.Command))
	}
	return lines
}

func (v Inspection) problems(r *inspect.Report) []string {
	var remarks []string
	for _, problem := range r.Problems {
		remarks = append(remarks, problem.Err.Error())
	}
	lines := v.list("problems", remarks)
	if read := r.Verified; read != nil {
		line := "verified " + Count(read.Rows, "row")
		if read.Pages > 0 {
			line += ", " + Count(read.Pages, "page") + " and " + Count(read.Checksums, "checksum")
		}
		outcome := "no problems"
		if len(remarks) > 0 {
			outcome = Count(len(remarks), "problem")
		}
		lines = append(lines, v.prose(line+": "+outcome, "", "  ")...)
	}
	return lines
}
