package inspect

import (
	"encoding/json"

	"github.com/dsscan/dsscan/internal/table"
	"github.com/dsscan/dsscan/scanner"
)

// A Report describes a dataset. As JSON, it is what dsscan inspect --json prints.
type Report struct {
	Size
	RowGroups int64 `json:"row_groups"`
	// Table is nil unless the dataset is a table with a log.
	Table *Table `json:"table,omitempty"`
	// Writers names the programs that wrote the files.
	Writers []string `json:"writers"`
	// Schema is what a query sees, keys included.
	Schema []Field `json:"schema"`
	// Partitions has one entry for each value of the first key.
	Partitions []*Partition `json:"partitions"`
	// Columns are those that Parquet files store: one for each field of a struct.
	Columns []Column `json:"columns"`
	// Metadata is the keys and values in the files' footers.
	Metadata []Metadata `json:"metadata"`
	Drift    []Drift    `json:"drift"`
	Advice   []Advice   `json:"advice"`
	// Verified is nil unless [Options.Verify] was set.
	Verified *Verified `json:"verified"`
	// Problems are the files that could not be read, and what verifying found wrong.
	Problems []Problem `json:"problems"`
}

// A Table is what a log says of itself.
type Table struct {
	Format string `json:"format"` // "Delta" or "Iceberg"
	// Version is Delta's version, or Iceberg's snapshot id.
	Version int64 `json:"version"`
	// DeletedRows are stored in its files, but are no part of it.
	DeletedRows int64 `json:"deleted_rows"`
	// History has the commits that the log still has, up to Version, the oldest first.
	History []Commit `json:"history"`
}

// A Commit is an entry of a table's history.
type Commit = table.Commit

// Size is how much a dataset or a partition holds. The rows are [scanner.Unknown] if a file cannot
// be read, or does not say without being read.
type Size struct {
	Files int64         `json:"files"`
	Rows  scanner.Count `json:"rows"`
	Bytes int64         `json:"bytes"`
}

// A Field is a column of the schema.
type Field struct {
	Name string `json:"name"`
	Type string `json:"type"`
	Key  bool   `json:"key"`
}

// A Partition is the files that share one value of a key, and of each key before it.
type Partition struct {
	Key   string  `json:"key"`
	Value *string `json:"value"` // nil is null
	Size
	Partitions []*Partition `json:"partitions,omitempty"`
}

// A Column sums up a stored column over all the row groups that have it.
type Column struct {
	// Name is a.b for the field of a struct, and a[] for the items of a list.
	Name string `json:"name"`
	Type string `json:"type"`

	Bytes             int64    `json:"bytes"`
	UncompressedBytes int64    `json:"uncompressed_bytes"`
	Encodings         []string `json:"encodings"`
	Compression       []string `json:"compression"`

	// Min and Max bound the values. They are nil unless every row group has bounds that a query trusts.
	// They and Nulls are unknown if some stored rows are deleted. Nulls counts the rows of files that lack the column.
	Min   *string       `json:"min"`
	Max   *string       `json:"max"`
	Nulls scanner.Count `json:"nulls"`
	// Overlap is the share of the pairs of row groups, within a partition, whose ranges overlap:
	// 0 if the column is sorted. It is nil if there are no such pairs.
	Overlap *float64 `json:"overlap"`

	// Of the RowGroups that have the column, so many have each aid to skipping.
	RowGroups    int64 `json:"row_groups"`
	Statistics   int64 `json:"statistics"`
	PageIndexes  int64 `json:"page_indexes"`
	BloomFilters int64 `json:"bloom_filters"`
}

// Metadata is one value that some footers have for a key.
type Metadata struct {
	Key string `json:"key"`
	// Value is nil in the entry for all a key's values after its first 100.
	Value *string `json:"value"`
	// Base64 says that the value is not UTF-8, and so is given in that encoding.
	Base64 bool   `json:"base64"`
	Files  int64  `json:"files"`
	First  string `json:"first"` // the path of the first such file
}

// Drift is one way in which some files differ from the schema.
type Drift struct {
	Column string `json:"column"`
	// Type is the column's type in those files, and empty if they lack it.
	Type string `json:"type"`
	// Expected is its type in the schema, and empty if the schema lacks it.
	Expected string `json:"expected"`
	Files    int64  `json:"files"`
	First    string `json:"first"` // the path of the first such file
}

// Advice is something that would make queries faster or more complete.
type Advice struct {
	// Kind is one of small_files, small_partitions, large_row_groups, overlap, no_statistics,
	// not_parquet and drift. More may be added.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Command is a line for a shell that follows the advice. It starts "dsscan write SOURCE DEST".
	Command string `json:"command"`
	// InPlace, if set, does the same to a dataset that is one directory. It starts "dsscan compact SOURCE".
	InPlace string `json:"-"`
}

// Verified counts what was read. Only Parquet files have pages, and only some pages have a checksum.
type Verified struct {
	Rows      int64 `json:"rows"`
	Pages     int64 `json:"pages"`
	Checksums int64 `json:"checksums"`
}

// A Problem is something wrong with a file.
type Problem struct {
	Path string
	Err  error // its message names the file too
}

// MarshalJSON gives the path and the message.
func (p Problem) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Path    string `json:"path"`
		Message string `json:"message"`
	}{p.Path, p.Err.Error()})
}
