package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/scanner"
)

// Where advice begins.
const (
	manyFiles      = 32
	smallFileBytes = 1 << 20
	mostGroupRows  = 1 << 21 // twice the most that the usual writers put in one
	mostGroupBytes = 256 << 20
	enoughPairs    = 6 // of row groups, to judge their overlap; four make six
	muchOverlap    = 0.5
)

func (t *tally) advise() {
	keys := t.listing.Keys
	if len(t.Drift) > 0 {
		t.suggest("drift", keys, nil,
			"The files' schemas differ. A query has to convert some of them. A rewrite gives them all one.")
	}
	if t.notParquet > 0 {
		t.suggest("not_parquet", keys, nil, "Only Parquet files have the statistics that let a query skip rows.")
		return
	}
	t.adviseOnFiles()
	largest := t.largestGroup
	if t.largeGroups > 0 {
		rows := max(1, min(1<<19, int64(float64(largest.Rows)*(mostGroupBytes/4)/float64(max(largest.Bytes, 1)))))
		t.suggest("large_row_groups", keys, []string{"--row-group-rows", strconv.FormatInt(rows, 10)},
			"Row groups of up to %v rows are too large to skip: a filter seldom rules out a whole one.", largest.Rows)
	}
	bare := t.columnsWhere(func(c *columnTally) bool { return 2*c.Statistics < c.RowGroups && c.canHaveRange() })
	if len(bare) > 0 {
		t.suggest("no_statistics", keys, nil,
			"Most row groups have no range for %s that can be trusted, so a filter cannot skip by it.", listOf(bare))
	}
	mixed := t.columnsWhere(func(c *columnTally) bool {
		return c.pairs >= enoughPairs && *c.Overlap > muchOverlap && c.of.ID() != arrow.BOOL
	})
	if len(mixed) > 0 {
		slices.SortStableFunc(mixed, func(a, b *columnTally) int { return cmp.Compare(a.sortRank(), b.sortRank()) })
		message := "The row groups' ranges of %s overlap, so a filter skips few of them. Sort by the column that you filter by most."
		sorted := t.columnsWhere(func(c *columnTally) bool { return c.pairs > 0 && c.overlaps == 0 && c.bounds.Min != c.bounds.Max })
		if len(sorted) > 0 {
			message += " That gives up the order by " + strings.ReplaceAll(listOf(sorted), "%", "%%") + "."
		}
		t.suggest("overlap", keys, []string{"--sort", expr.Col(mixed[0].Name).String()}, message, listOf(mixed))
		t.orCompact("--sort", expr.Col(mixed[0].Name).String())
	}
}

// adviseOnFiles keeps as many of the keys as leave few partitions, or large ones.
func (t *tally) adviseOnFiles() {
	tooMany := func(n int64) bool { return n >= manyFiles && t.Bytes > 0 && t.Bytes/n < smallFileBytes }
	if !tooMany(t.Files) {
		return
	}
	keys, mean := t.listing.Keys, scanner.Count((t.Bytes/t.Files+1023)/1024)
	kept := slices.IndexFunc(t.atLevel, tooMany)
	if kept < 0 {
		if len(keys) == 0 || t.Files >= 2*t.atLevel[len(keys)-1] {
			t.suggest("small_files", keys, nil,
				"The %v files have %v KiB on average, so opening them takes much of a query's time. Merge them.", scanner.Count(t.Files), mean)
			t.orCompact()
		}
		return
	}
	t.suggest("small_partitions", keys[:kept], []string{"--sort", columnList(keys[kept:])},
		"The %v partitions have files of %v KiB on average, so opening them takes much of a query's time. Sort by %s in place of partitioning by it.",
		scanner.Count(t.atLevel[len(keys)-1]), mean, strings.Join(keys[kept:], ", "))
}

// columnsWhere looks only at the columns that a sort can name.
func (t *tally) columnsWhere(test func(*columnTally) bool) (found []*columnTally) {
	for _, c := range t.columns {
		if c.topLevel && !slices.Contains(t.listing.Keys, c.Name) && test(c) {
			found = append(found, c)
		}
	}
	return found
}

// sortRank guesses what queries filter by: times, then names and codes, and measurements last.
func (c *columnTally) sortRank() int {
	switch family := column.FamilyOf(c.of); {
	case family == column.WallTimes || family == column.Instants:
		return 0
	case family == column.Texts:
		return 1
	case arrow.IsInteger(c.of.ID()):
		return 2
	}
	return 3
}

func listOf(columns []*columnTally) string {
	const most = 4
	var names []string
	for _, c := range columns[:min(len(columns), most)] {
		names = append(names, c.Name)
	}
	if len(columns) > most {
		names = append(names, fmt.Sprintf("%d more", len(columns)-most))
	}
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " and " + names[last]
}

// columnList spells names as a flag takes them.
func columnList(names []string) string {
	spelled := make([]string, len(names))
	for i, name := range names {
		spelled[i] = expr.Col(name).String()
	}
	return strings.Join(spelled, ",")
}

func (t *tally) suggest(kind string, keys, flags []string, message string, args ...any) {
	words := []string{"dsscan", "write", "SOURCE", "DEST"}
	if len(keys) > 0 {
		words = append(words, "--partition-by", columnList(keys))
	}
	t.Advice = append(t.Advice, Advice{Kind: kind, Message: fmt.Sprintf(message, args...), Command: shellescape.QuoteCommand(append(words, flags...))})
}

// orCompact says that a compaction follows the latest advice too.
func (t *tally) orCompact(flags ...string) {
	t.Advice[len(t.Advice)-1].InPlace = shellescape.QuoteCommand(append([]string{"dsscan", "compact", "SOURCE"}, flags...))
}

// canHaveRange reports whether a rewrite would give the column bounds.
func (c *columnTally) canHaveRange() bool {
	return foreign.AnnotationOf(arrow.Field{Type: c.of, Metadata: c.metadata}).IsOrdered()
}
