// Package table is what the readers of tables with a log share. A format gives one version's schema,
// and a way to select its files:
//
//	Options ─▶ Root ─▶ the format's log ─▶ Dataset ── Select(Filter) ──▶ fragments of Parquet files
package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
)

// ErrNoVersion says that a table does not have the version that was asked for, or no longer has it.
var ErrNoVersion = errors.New("no such version")

// ErrNoTable says that a path has no log of the format that was looked for. It is an [fs.ErrNotExist].
var ErrNoTable = fmt.Errorf("its log's %w", fs.ErrNotExist)

// Options converts from the public types of that name, which describe it.
type Options struct {
	FS                    afero.Fs
	Version               *int64
	AsOf                  time.Time
	Allow                 []string
	FileColumn, RowColumn string
	Threads               int
}

// At returns the options for another version.
func (o Options) At(version int64) Options {
	o.Version, o.AsOf = &version, time.Time{}
	return o
}

// ParseTime reads a time to read a table as of. Without an offset it is in UTC.
func ParseTime(text string) (time.Time, bool) {
	instant, ok := cell.ParseTimestamp(text)
	at := time.Unix(instant.Seconds, instant.Nanos).UTC()
	return at, ok && !at.IsZero()
}

// A Commit is an entry of a table's history.
type Commit struct {
	// Version is Delta's version, or Iceberg's snapshot id.
	Version int64 `json:"version"`
	// Time is the one that a time to read as of is compared with.
	Time time.Time `json:"time"`
	// Operation is the writer's word for what it did, such as "DELETE" or "append". It may be empty.
	Operation string `json:"operation"`
}

// A Table is one version of a table with a log, in any format.
type Table interface {
	fragment.Drafter
	// Format is "Delta" or "Iceberg".
	Format() string
	Version() int64
	// History lists the commits that the log still has, up to Version, the oldest first.
	History(ctx context.Context) ([]Commit, error)
}

// A Filter says which files are wanted.
type Filter struct {
	// Bound is bound to the table's schema, and may name the added columns too. Nil keeps every file.
	*expr.Bound
	// KeysOnly says that only the values of Fragment.Keys may rule a file out.
	KeysOnly bool
}

// A Selection is the files that a filter keeps. All its fragments come from [Root.Fragment].
type Selection struct {
	Kept []*fragment.Fragment
	// These are as in a [fragment.Listing].
	Pruned       func(ctx context.Context) ([]*fragment.Fragment, error)
	PrunedTotals *fragment.PrunedTotals
}

// A Selector reads a log. It may be called by several goroutines at once, and makes new fragments each time.
type Selector func(ctx context.Context, filter Filter) (Selection, error)

// A Dataset has the methods of a [fragment.Drafter], but for Is.
type Dataset struct {
	root     *Root
	schema   *arrow.Schema
	keys     []string
	selector Selector
}

// NewDataset adds the columns that the root's options name. keys are the columns that every fragment has in its Keys.
func NewDataset(root *Root, schema *arrow.Schema, keys []string, selector Selector) (*Dataset, error) {
	for _, added := range []arrow.Field{
		{Name: root.FileColumn, Type: arrow.BinaryTypes.String},
		{Name: root.RowColumn, Type: arrow.PrimitiveTypes.Int64},
	} {
		if added.Name == "" {
			continue
		}
		if schema.HasField(added.Name) {
			return nil, fmt.Errorf("%s: the table already has a column %q", root.Path, added.Name)
		}
		schema = arrow.NewSchema(append(schema.Fields(), added), new(schema.Metadata()))
	}
	return &Dataset{root, schema, keys, selector}, nil
}

// Schema is the log's, so it reads nothing.
func (d *Dataset) Schema(context.Context) (*arrow.Schema, error) { return d.schema, nil }

// Fragments lists the files that neither keys nor statistics rule out.
func (d *Dataset) Fragments(ctx context.Context, filter expr.Expr) (*fragment.Listing, error) {
	return d.list(ctx, filter, terms{})
}

// Draft lists when it is first asked to, since only then does it know whether statistics may be used.
func (d *Dataset) Draft(_ context.Context, filter expr.Expr) (fragment.Draft, error) {
	var mu sync.Mutex
	listings := map[terms]*fragment.Listing{}
	return func(ctx context.Context, need fragment.Need) (_ *fragment.Listing, err error) {
		mu.Lock()
		defer mu.Unlock()
		asked := terms{need.KeysOnly, need.Lenient}
		if listings[asked] == nil {
			listings[asked], err = d.list(ctx, filter, asked)
		}
		return listings[asked], err
	}, nil
}

// terms are what matters of a [fragment.Need].
type terms struct{ keysOnly, lenient bool }

func (d *Dataset) list(ctx context.Context, filter expr.Expr, asked terms) (*fragment.Listing, error) {
	wanted := Filter{KeysOnly: asked.keysOnly}
	if !filter.IsZero() {
		if bound, faulty := expr.BindFilter(filter, d.schema); faulty == nil { // the scanner reports a fault
			wanted.Bound = bound
		}
	}
	selected, err := d.selector(Unmetered(ctx), wanted)
	if err != nil {
		return nil, err
	}
	const run = 256
	runs := slices.Collect(slices.Chunk(selected.Kept, run))
	err = pipeline.Each(ctx, d.root.Threads, len(runs), func(ctx context.Context, _, i int) error {
		for _, f := range runs[i] {
			if err := d.root.check(ctx, f.Path); err != nil && !asked.lenient {
				return err
			} else if err != nil {
				f.Open = func(context.Context) (format.File, error) { return nil, err }
				f.SetLocation(nil)
			}
			d.addColumns(f)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &fragment.Listing{Schema: d.schema, Keys: d.keys, Fragments: selected.Kept, Pruned: d.checked(selected.Pruned), PrunedTotals: selected.PrunedTotals}, nil
}

// checked has each pruned file checked only if it is opened, as for a census.
func (d *Dataset) checked(pruned func(context.Context) ([]*fragment.Fragment, error)) func(context.Context) ([]*fragment.Fragment, error) {
	if pruned == nil {
		return nil
	}
	return func(ctx context.Context) ([]*fragment.Fragment, error) {
		fragments, err := pruned(Unmetered(ctx))
		for _, f := range fragments {
			open := f.Open
			f.Open = func(ctx context.Context) (format.File, error) {
				if err := d.root.check(ctx, f.Path); err != nil {
					return nil, err
				}
				return open(ctx)
			}
		}
		return fragments, err
	}
}

func (d *Dataset) addColumns(f *fragment.Fragment) {
	f.RowColumn = d.root.RowColumn
	if d.root.FileColumn != "" {
		keys := map[string]any{d.root.FileColumn: f.Path}
		maps.Copy(keys, f.Keys) // which fragments may share
		f.Keys = keys
	}
}

// Unmetered returns a context for reading a log or its deletes, since a scan's counters are of data files.
func Unmetered(ctx context.Context) context.Context { return store.WithMeter(ctx, nil) }
