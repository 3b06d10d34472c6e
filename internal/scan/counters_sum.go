package scan

import "github.com/dsscan/dsscan/fragment"

// Stats returns the counters of the latest action. It may be called while that is running; what
// the scan has not reached counts as skipped by the limit.
func (s *Scanner) Stats() Stats {
	if l := s.Counters(); l != nil {
		return l.Stats()
	}
	return Stats{}
}

// Counters returns those of the latest action, or nil.
func (s *Scanner) Counters() *Counters {
	if ex := s.latest.Load(); ex != nil {
		return ex.counters
	}
	return nil
}

// Fragments returns how many its listing has, as a measure of the memory that l holds.
func (l *Counters) Fragments() int { return len(l.listing.Fragments) }

// Stats is [Scanner.Stats], for one scan.
func (l *Counters) Stats() Stats {
	var st Stats
	if s := l.shortlist; s != nil {
		skipped := Count(len(l.listing.Fragments) - len(s.Kept))
		st.Fragments.Total, st.Fragments.SkippedBy.Statistics = skipped, skipped
		st.RowGroups.Total, st.RowGroups.SkippedBy.Statistics = Count(s.RowGroups), Count(s.RowGroups)
		st.Rows.Total, st.Values.Total, st.Bytes.Total = Count(s.Rows), Count(s.Values), Count(s.Bytes)
	}
	for _, fragments := range l.all() {
		for i := range fragments {
			fragments[i].addTo(&st, reason(l.unreached.Load()))
		}
	}
	if l.listing.Pruned != nil && l.pruned.Load() == nil {
		st.addUnlisted(l.listing.PrunedTotals)
	}
	st.FilesOpened, st.Bytes.Read = l.meter.Totals()
	st.CensusFooters, _ = l.censusMeter.Totals()
	st.Rows.Returned = l.returned.Load()
	if st.Bytes.Total != Unknown { // a file may be opened only for its schema, by a dataset that hides it
		st.Bytes.Total = max(st.Bytes.Total, Count(st.Bytes.Read))
	}
	pages := st.Pages.SkippedBy
	st.Pages.Total = Count(st.Pages.Read) + pages.PageIndex + pages.Dictionary + pages.Filter
	for _, c := range st.counters() {
		c.Skipped = Unknown
		if c.Total != Unknown {
			c.Skipped = c.Total - Count(c.Read)
		}
	}
	return st
}

func (l *Counters) all() [][]fragmentCounters {
	if pruned := l.pruned.Load(); pruned != nil {
		return [][]fragmentCounters{l.fragments, *pruned}
	}
	return [][]fragmentCounters{l.fragments}
}

// addUnlisted adds the fragments that the dataset ruled out, of which at most the totals are known.
func (st *Stats) addUnlisted(totals *fragment.PrunedTotals) {
	if totals == nil {
		st.Fragments.Total, st.Bytes.Total = Unknown, Unknown
		st.Fragments.SkippedBy.Partition = Unknown
		st.lacks(byPartition)
		return
	}
	st.Fragments.Total += Count(totals.ByKeys + totals.ByStats)
	st.Fragments.SkippedBy.Partition += Count(totals.ByKeys)
	st.Fragments.SkippedBy.Statistics += Count(totals.ByStats)
	st.Bytes.Total.add(Count(totals.Bytes))
	if totals.ByKeys > 0 {
		st.lacks(byPartition)
	}
	if totals.ByStats > 0 {
		st.lacks(byStatistics)
	}
}

// lacks notes that a fragment's footer has not been read.
func (st *Stats) lacks(why reason) {
	st.RowGroups.Total, st.Rows.Total, st.Values.Total = Unknown, Unknown, Unknown
	*st.RowGroups.SkippedBy.of(why) = Unknown
}

func (by *RowGroupReasons) of(why reason) *Count {
	return [...]*Count{&by.Limit, &by.Partition, &by.Statistics, &by.Footer, &by.BloomFilter, &by.Dictionary, &by.PageIndex}[why]
}

func (a *fragmentCounters) isRuledOutUnopened() bool {
	return !a.described && a.reason == byStatistics && a.fragment.Stats != nil
}

func (a *fragmentCounters) addTo(st *Stats, unreached reason) {
	a.mu.Lock()
	defer a.mu.Unlock()
	st.Fragments.Total++
	st.Bytes.Total += Count(a.fragment.Bytes)
	if !a.described {
		rows := st.Rows.Total
		st.lacks(a.reason)
		if a.isRuledOutUnopened() && a.fragment.Stats.Rows > 0 {
			rows.add(Count(a.fragment.Stats.Rows))
			st.Rows.Total = rows
		}
	}
	read, unfinished := false, !a.described
	for _, g := range a.groups {
		st.RowGroups.Total.add(1)
		if g.rows < 0 {
			st.Rows.Total, st.Values.Total = Unknown, Unknown
		} else {
			st.Rows.Total.add(Count(g.rows))
			st.Values.Total.add(Count(g.rows * a.leaves))
			// A list's cell may be several values in a page, and a caller may run a task twice.
			g.rowsRead, g.valuesRead = min(g.rowsRead, g.rows), min(g.valuesRead, g.rows*a.leaves)
		}
		st.Rows.Read += g.rowsRead
		st.Values.Read += g.valuesRead
		st.Pages.Read += g.pages.Read
		st.Pages.SkippedBy.PageIndex += Count(g.pages.ByIndex)
		st.Pages.SkippedBy.Dictionary += Count(g.pages.ByDictionary)
		st.Pages.SkippedBy.Filter += Count(g.pages.ByFilter)
		if g.rowsRead > 0 {
			st.RowGroups.Read++
			read = true
			continue
		}
		if g.reason == notReached {
			g.reason = unreached
		}
		unfinished = unfinished || g.reason == notReached
		st.RowGroups.SkippedBy.of(g.reason).add(1)
	}
	switch by := &st.Fragments.SkippedBy; {
	case read:
		st.Fragments.Read++
	case a.reason == byPartition:
		by.Partition++
	case unfinished && a.reason != byStatistics:
		by.Limit++
	default:
		by.Statistics++
	}
}
