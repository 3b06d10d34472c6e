package hive

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/store/commit"
	"github.com/dsscan/dsscan/internal/write"
	"github.com/dsscan/dsscan/internal/write/stage"
)

// Why a [Write] may be refused, for [errors.Is].
var (
	// ErrExists says that the destination holds data, and the mode is [ErrorIfExists].
	ErrExists = write.ErrExists
	// ErrMismatch says that the rows' columns or keys are not those of the dataset that they would join.
	ErrMismatch = write.ErrMismatch
	// ErrNoKeyColumn says that the rows lack a column of [WriteOptions.PartitionBy].
	ErrNoKeyColumn = write.ErrNoKeyColumn
	// ErrUnsafe says that the write might destroy what was not meant to go, or break a dataset around it.
	ErrUnsafe = write.ErrUnsafe
	// ErrBusy says that other writes kept the destination for all of [WriteOptions.Wait].
	ErrBusy = commit.ErrBusy
	// ErrTooManyPartitions says that the keys make more than [WriteOptions.MaxPartitions].
	ErrTooManyPartitions = stage.ErrTooManyPartitions
)

// A WriteMode says what [Write] does if the destination holds data.
type WriteMode int

const (
	// ErrorIfExists refuses, with [ErrExists].
	ErrorIfExists WriteMode = iota
	// Append adds files.
	Append
	// OverwritePartitions replaces the partitions that receive rows.
	OverwritePartitions
	// Overwrite replaces all of the dataset's Parquet files, and leaves other files alone.
	Overwrite
)

var writeModeNames = []string{"error", "append", "overwrite-partitions", "overwrite"}

func (m WriteMode) valid() bool { return ErrorIfExists <= m && m <= Overwrite }

// String returns "error", "append", "overwrite-partitions" or "overwrite".
func (m WriteMode) String() string {
	if !m.valid() {
		return fmt.Sprintf("WriteMode(%d)", int(m))
	}
	return writeModeNames[m]
}

// MarshalText returns the mode's String.
func (m WriteMode) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (m *WriteMode) UnmarshalText(text []byte) error {
	i := slices.Index(writeModeNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown mode %q: use error, append, overwrite-partitions or overwrite", text)
	}
	*m = WriteMode(i)
	return nil
}

// WriteOptions tunes [Write]. The zero value works.
type WriteOptions struct {
	// FS holds the destination; nil is the operating system's.
	FS afero.Fs
	// PartitionBy names the columns that become directories, outermost first. The files lack them.
	// Without it, rows that join a dataset take its keys.
	PartitionBy []string
	Mode        WriteMode
	// ReplaceWhere, if set, has the rows replace the stored ones where it is true, and no others. A new
	// row where it is not is an [ErrMismatch]. It stands in for a Mode, and cannot go with [OverwritePartitions].
	ReplaceWhere expr.Expr
	// Evolve lets rows that join a dataset add columns and struct fields, lack some, and widen types
	// without loss. No old file is rewritten.
	Evolve bool
	// Force lets a write replace what it would otherwise refuse to: the files in directories that are
	// not key=value, rows by an input of no bytes or a header alone, files that its source leaves out,
	// and a partition by one that does not fit its siblings. It also lets an INT96 lose its nanoseconds.
	Force bool
	// DryRun does the work and gives the result, but takes no lock and changes nothing.
	DryRun bool
	// Parquet tunes the files. Keys of its Metadata that start with "dsscan:" are reserved.
	Parquet parquet.WriteOptions
	// FileRows is the most rows in a file, and FileBytes about the most bytes. 0 is no limit.
	FileRows, FileBytes int64

	// MaxPartitions is the most partitions that may receive rows. The default is 100,000.
	MaxPartitions int
	// MaxOpenFiles bounds the new files that are open at once. The default is 64.
	MaxOpenFiles int
	// MemoryLimit is about the most bytes that the writer holds. Past it, rows wait in a file in
	// TempDir, and row groups are shorter. The default is 1 GiB.
	MemoryLimit int64
	// TempDir is where rows spill to; empty means the system's default.
	TempDir string
	// Threads bounds the goroutines that sort rows into partitions, and the row groups that are
	// encoded at once; 0 means one per core.
	Threads int
	// Wait is how long to wait for other writes to the destination, before [ErrBusy].
	// 0 means a minute, and less than that means not at all.
	Wait time.Duration

	// Progress receives the totals so far, after each batch, row group and file. It gets one
	// call at a time, on any goroutine, and holds up the write while it runs. It may be nil.
	Progress func(WriteResult)
	// Notify receives what the user should hear of but is no error. It may be nil.
	Notify func(format.Notice)
}

// A WriteResult counts what a [Write] did.
type WriteResult struct {
	Rows         int64
	Bytes        int64 // of the new files
	SpilledBytes int64
	Files        int
	Partitions   int // that received rows
	RemovedFiles int
	RemovedRows  int64 // those that are only carried over to a new file count neither here nor in Rows
}
