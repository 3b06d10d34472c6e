package scanner

import "github.com/dsscan/dsscan/internal/scan"

type (
	// Stats counts what a scan read and what it skipped. Fragments, RowGroups, Pages, Rows, Values and
	// Bytes are each a [Counter]; the first three say why in SkippedBy, and Rows has Returned.
	// FilesOpened and CensusFooters count the files that the scan and [Scanner.Census] opened.
	Stats = scan.Stats
	// A Counter divides a Total into what was Read and what was Skipped.
	Counter = scan.Counter
	// FragmentReasons counts the fragments skipped by Partition, Statistics and Limit.
	FragmentReasons = scan.FragmentReasons
	// RowGroupReasons counts the row groups skipped by Partition, Statistics, BloomFilter, Dictionary,
	// PageIndex, Footer and Limit.
	RowGroupReasons = scan.RowGroupReasons
	// PageReasons counts the pages skipped by PageIndex, Dictionary and Filter.
	PageReasons = scan.PageReasons
	// A Count is a number that may be [Unknown] until [Scanner.Census] has run.
	Count = scan.Count
)

// Unknown is null in JSON.
const Unknown Count = scan.Unknown

// SumStats returns the counters of several scans together.
func SumStats(scans ...Stats) Stats { return scan.SumStats(scans...) }
