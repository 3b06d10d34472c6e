package write

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"runtime"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/write/merge"
)

// These are documented in package hive, as are the types below.
var (
	ErrExists      = errors.New("it already holds data")
	ErrMismatch    = errors.New("the rows do not fit the dataset")
	ErrNoKeyColumn = errors.New("there is no column")
	ErrUnsafe      = merge.ErrUnsafe
)

type Mode int

const (
	ErrorIfExists Mode = iota
	Append
	OverwritePartitions
	Overwrite
)

// Replace adds rows, and removes chosen ones. Package hive has no name for it: it is the mode of an
// upsert, a delete, and a write with ReplaceWhere.
const Replace Mode = math.MaxInt16

// adds reports whether rows join those that are there.
func (m Mode) adds() bool { return m == Append || m == OverwritePartitions || m == Replace }

// DefaultMemoryLimit is that of a write that no runner gives one.
const DefaultMemoryLimit = 1 << 30

type Result resultFields

type resultFields = struct {
	Rows, Bytes, SpilledBytes       int64
	Files, Partitions, RemovedFiles int
	RemovedRows                     int64
}

type Options optionFields[Mode, Result]

// optionFields is the shape of hive.WriteOptions, which has its own types for a mode and a result.
type optionFields[M, R any] = struct {
	FS                          afero.Fs
	PartitionBy                 []string
	Mode                        M
	ReplaceWhere                expr.Expr
	Evolve, Force, DryRun       bool
	Parquet                     parquet.WriteOptions
	FileRows, FileBytes         int64
	MaxPartitions, MaxOpenFiles int
	MemoryLimit                 int64
	TempDir                     string
	Threads                     int
	Wait                        time.Duration
	Progress                    func(R)
	Notify                      func(format.Notice)
}

// OptionsOf converts a *hive.WriteOptions, which may be nil.
func OptionsOf[M ~int, R ~resultFields, O ~optionFields[M, R]](public *O) Options {
	if public == nil {
		return Options{}
	}
	p := optionFields[M, R](*public)
	o := Options{p.FS, p.PartitionBy, Mode(p.Mode), p.ReplaceWhere, p.Evolve, p.Force, p.DryRun, p.Parquet, p.FileRows, p.FileBytes,
		p.MaxPartitions, p.MaxOpenFiles, p.MemoryLimit, p.TempDir, p.Threads, p.Wait, nil, p.Notify}
	if !o.ReplaceWhere.IsZero() && (o.Mode == ErrorIfExists || o.Mode == Append || o.Mode == Overwrite) {
		o.Mode = Replace
	}
	if p.Progress != nil {
		o.Progress = func(sofar Result) { p.Progress(R(sofar)) }
	}
	return o
}

// onlyAdds reports whether the write is a plain append, which needs the lock only to publish.
func (o *Options) onlyAdds() bool { return o.Mode == Append && !o.DryRun }

func (o *Options) setDefaults() error {
	if o.Mode < ErrorIfExists || o.Mode > Overwrite && o.Mode != Replace {
		return fmt.Errorf("unknown mode WriteMode(%d)", o.Mode)
	}
	if err := o.settleReplaceWhere(); err != nil {
		return err
	}
	if min(o.FileRows, o.FileBytes, o.MemoryLimit) < 0 || min(o.MaxPartitions, o.MaxOpenFiles, o.Threads) < 0 {
		return errors.New("a limit in the write's options is negative")
	}
	if o.Notify == nil {
		o.Notify = func(format.Notice) {}
	}
	if o.FS == nil {
		o.FS = afero.NewOsFs()
	}
	o.MaxPartitions, o.MaxOpenFiles = cmp.Or(o.MaxPartitions, 100_000), store.OpenAtOnce(cmp.Or(o.MaxOpenFiles, 64))
	o.Wait = cmp.Or(o.Wait, time.Minute)
	o.MemoryLimit, o.Threads = cmp.Or(o.MemoryLimit, DefaultMemoryLimit), store.Threads(cmp.Or(o.Threads, runtime.GOMAXPROCS(0)))
	return nil
}
