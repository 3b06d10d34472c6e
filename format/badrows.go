package format

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dsscan/dsscan/format/remedy"
)

// A BadRow is a malformed record of a text file.
type BadRow struct {
	Path     string
	Line     int64 // on which it starts, counted from 1
	Reason   string
	Remedies remedy.List // those that Reason names
	Text     string      // without its last line end; it need not be valid UTF-8
}

// BadRows keeps the records that a format sets aside. A file may be opened many times, and each of
// its records is kept once. The zero value is empty. It is safe for concurrent use.
type BadRows struct {
	// MaxBytes is about the most memory that the rows may take; 0 means 256 MiB.
	MaxBytes int

	mu    sync.Mutex
	files map[string][]BadRow
	bytes int
}

// CheckSize fails with [ErrLimit] if rows of so many bytes would be too much.
func (b *BadRows) CheckSize(bytes int) error {
	if most := cmp.Or(b.MaxBytes, 256<<20); bytes > most {
		return fmt.Errorf("%w: the bad rows take more than %.3g MiB", ErrLimit, float64(most)/(1<<20))
	}
	return nil
}

// Set keeps the bad rows of one file, in place of any that it had. It fails with [ErrLimit] past MaxBytes.
func (b *BadRows) Set(path string, rows []BadRow) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	bytes := b.bytes - sizeOfRows(b.files[path]) + sizeOfRows(rows)
	if err := b.CheckSize(bytes); err != nil {
		return err
	}
	if b.files == nil {
		b.files = map[string][]BadRow{}
	}
	b.files[path], b.bytes = rows, bytes
	return nil
}

func sizeOfRows(rows []BadRow) (bytes int) {
	const header = 72
	for _, row := range rows {
		bytes += header + len(row.Reason) + len(row.Remedies) + len(row.Text)
	}
	return bytes
}

// All returns the rows in the order of their paths, and then of their lines.
func (b *BadRows) All() (rows []BadRow) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(b.files)) {
		rows = append(rows, b.files[path]...)
	}
	return rows
}
