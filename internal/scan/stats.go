package scan

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Stats counts what a scan read and what it skipped.
type Stats struct {
	// A fragment or a row group is read when any of its rows is.
	Fragments struct {
		Counter
		SkippedBy FragmentReasons `json:"skipped_by"`
	} `json:"fragments"`
	RowGroups struct {
		Counter
		SkippedBy RowGroupReasons `json:"skipped_by"`
	} `json:"row_groups"`
	// Pages counts the data pages of the columns needed, in the row groups that statistics kept.
	Pages struct {
		Counter
		SkippedBy PageReasons `json:"skipped_by"`
	} `json:"pages"`
	// A row is read when any of its values is.
	Rows struct {
		Counter
		Returned int64 `json:"returned"`
	} `json:"rows"`
	// A value is one cell of a stored column, and is read when its page is decoded.
	Values Counter `json:"values"`
	// A byte of a file counts once, however often it was read.
	Bytes Counter `json:"bytes"`

	FilesOpened   int64 `json:"files_opened"`
	CensusFooters int64 `json:"census_footers"`
}

// A Counter divides a total into what was read and what was skipped.
type Counter struct {
	Total   Count `json:"total"`
	Read    int64 `json:"read"`
	Skipped Count `json:"skipped"`
}

// FragmentReasons says why fragments were skipped.
type FragmentReasons struct {
	Partition  Count `json:"partition"`
	Statistics Count `json:"statistics"` // what the file says of itself left no row group to read
	Limit      Count `json:"limit"`      // or offset, or any other early end
}

// RowGroupReasons says why row groups were skipped.
type RowGroupReasons struct {
	Partition   Count `json:"partition"`
	Statistics  Count `json:"statistics"`
	BloomFilter Count `json:"bloom_filter"`
	Dictionary  Count `json:"dictionary"`
	PageIndex   Count `json:"page_index"`
	Footer      Count `json:"footer"` // only the number of its rows was needed
	Limit       Count `json:"limit"`
}

// PageReasons says why pages were skipped.
type PageReasons struct {
	PageIndex  Count `json:"page_index"`
	Dictionary Count `json:"dictionary"`
	Filter     Count `json:"filter"` // other conditions left none of their rows
}

// A Count is a number that may be [Unknown] until [Scanner.Census] has run.
type Count int64

// Unknown is null in JSON.
const Unknown Count = -1

func (c *Count) add(n Count) {
	if *c == Unknown || n == Unknown {
		*c = Unknown
	} else {
		*c += n
	}
}

// MarshalJSON writes a number, or null.
func (c Count) MarshalJSON() ([]byte, error) {
	if c == Unknown {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(c), 10), nil
}

// UnmarshalJSON reads a number, or null.
func (c *Count) UnmarshalJSON(text []byte) error {
	*c = Unknown
	return json.Unmarshal(text, (*int64)(c))
}

// String groups the digits in threes, and gives "?" for Unknown.
func (c Count) String() string {
	if c == Unknown {
		return "?"
	}
	digits := strconv.FormatInt(int64(c), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

var counterNames = [...]string{"fragments", "row groups", "pages", "rows", "values", "bytes"}

func (st *Stats) counters() [len(counterNames)]*Counter {
	return [...]*Counter{&st.Fragments.Counter, &st.RowGroups.Counter, &st.Pages.Counter, &st.Rows.Counter, &st.Values, &st.Bytes}
}

type namedCount struct {
	name  string
	count *Count
}

// reasons are in the order of counters.
func (st *Stats) reasons() [len(counterNames)][]namedCount {
	f, g, p := &st.Fragments.SkippedBy, &st.RowGroups.SkippedBy, &st.Pages.SkippedBy
	return [len(counterNames)][]namedCount{
		{{"partition", &f.Partition}, {"statistics", &f.Statistics}, {"limit", &f.Limit}},
		{{"partition", &g.Partition}, {"statistics", &g.Statistics}, {"bloom filter", &g.BloomFilter},
			{"dictionary", &g.Dictionary}, {"page index", &g.PageIndex}, {"footer", &g.Footer}, {"limit", &g.Limit}},
		{{"page index", &p.PageIndex}, {"dictionary", &p.Dictionary}, {"filter", &p.Filter}},
	}
}

// SumStats returns the counters of several scans together.
func SumStats(scans ...Stats) (sum Stats) {
	for _, st := range scans {
		sum.add(st)
	}
	return sum
}

func (st *Stats) add(other Stats) {
	counters, reasons := other.counters(), other.reasons()
	for i, c := range st.counters() {
		c.Total.add(counters[i].Total)
		c.Skipped.add(counters[i].Skipped)
		c.Read += counters[i].Read
		for j, by := range st.reasons()[i] {
			by.count.add(*reasons[i][j].count)
		}
	}
	st.Rows.Returned += other.Rows.Returned
	st.FilesOpened += other.FilesOpened
	st.CensusFooters += other.CensusFooters
}

// String lays the counters out as a table.
func (st Stats) String() string {
	var b strings.Builder
	width := len("skipped")
	for _, c := range st.counters() {
		width = max(width, len(c.Total.String()), len(Count(c.Read).String()))
	}
	fmt.Fprintf(&b, "%-10s  %*s  %*s  %*s\n", "", width, "total", width, "read", width, "skipped")
	for i, c := range st.counters() {
		fmt.Fprintf(&b, "%-10s  %*s  %*s  %*s", counterNames[i], width, c.Total, width, Count(c.Read), width, c.Skipped)
		separator := "  "
		for _, by := range st.reasons()[i] {
			if *by.count != 0 {
				fmt.Fprintf(&b, "%s%s by %s", separator, *by.count, by.name)
				separator = ", "
			}
		}
		b.WriteByte('\n')
	}
	fmt.Fprintf(&b, "rows returned: %s; files opened: %s; footers read for the totals: %s",
		Count(st.Rows.Returned), Count(st.FilesOpened), Count(st.CensusFooters))
	return b.String()
}
