// Package ship sends listed datasets to workers. A file goes as its name and its version, so that
// a worker lists nothing and notices any change. Whatever else holds rows is copied to scratch.
package ship

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec/temporal/internal/allow"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/ipc"
	"github.com/dsscan/dsscan/format/json"
	"github.com/dsscan/dsscan/format/parquet"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// ErrUnreachable says that workers could not read or write something.
var ErrUnreachable = errors.New("a cluster cannot use it")

// Cargo is the datasets of one job, as plain data.
type Cargo struct {
	Listings []listing
	Families []family
	Copies   scratch.File // holds the rows of all the fragments that are no files
	Schemas  []Schema     // of those fragments
	FieldIDs [][]fieldID
	// RequesterPays holds the buckets whose charges the query accepts.
	RequesterPays map[string]bool
}

type listing struct {
	Schema    Schema
	Keys      []string
	Fragments []parcel
}

// A parcel is a fragment: a file if it has a Location, and else row groups in Cargo.Copies.
type parcel struct {
	Description description

	Location string
	Pin      store.Pin
	Family   int

	Schema int
	Groups []copiedGroup
}

// A family is the files that one listing has of one format.
type family struct {
	Format string
	Custom bool // the worker must have a format of that name
	CSV    csv.Format
	JSON   json.Format
	Schema Schema
	Types  Schema
	Like   Schema

	Sample      []parcel // files that have a say in the types
	SampleBytes int64
}

// setsRowsAside reports whether this program must open the files itself, to learn of their bad rows.
// A worker gets an empty BadRows of its own, so it leaves out the same rows and tells no one.
func (f *family) setsRowsAside() bool { return f.CSV.BadRows != nil || f.JSON.BadRows != nil }

type copiedGroup struct {
	format.RowGroup
	Pieces []scratch.Piece
}

// CheckFS fails unless workers can stand in for a file system.
func CheckFS(fsys afero.Fs, path string) error {
	switch fsys.(type) {
	case nil, *afero.OsFs, fragment.ObjectStore:
		return nil
	}
	return fmt.Errorf("%s: %w: it is on a file system of this program's own (%T)", path, ErrUnreachable, fsys)
}

type packer struct {
	Cargo
	dir      scratch.Dir
	formats  []string
	families map[*fragment.Family]int
	packed   map[*fragment.Fragment]parcel
	copies   *scratch.Writer
	blocks   int // of copies, that belong to a group
	lastIDs  []format.FieldID
}

const copiesName = "copies"

// Pack describes datasets whose listings are settled. Formats names the workers' custom ones.
func Pack(ctx context.Context, datasets []fragment.Dataset, dir scratch.Dir, formats []string) (*Cargo, error) {
	p := &packer{dir: dir, formats: formats, families: map[*fragment.Family]int{}, packed: map[*fragment.Fragment]parcel{}}
	defer func() {
		if p.copies != nil {
			p.copies.Abort()
		}
	}()
	for _, ds := range datasets {
		listed, err := ds.Fragments(ctx, expr.Expr{})
		if err != nil {
			return nil, err
		}
		out := listing{Schema: Schema{listed.Schema}, Keys: listed.Keys, Fragments: make([]parcel, len(listed.Fragments))}
		described, err := p.describeAll(ctx, listed.Fragments)
		if err != nil {
			return nil, err
		}
		for i, f := range listed.Fragments {
			if out.Fragments[i], err = p.pack(ctx, f, described[i]); err != nil {
				return nil, err
			}
		}
		p.Listings = append(p.Listings, out)
	}
	if p.copies == nil {
		return &p.Cargo, nil
	}
	err := p.copies.Commit(p.blocks)
	if err == nil {
		p.Copies, err = dir.Stat(ctx, copiesName)
	}
	return &p.Cargo, err
}

func (p *packer) pack(ctx context.Context, f *fragment.Fragment, d description) (out parcel, err error) {
	if out, ok := p.packed[f]; ok {
		return out, nil
	}
	out.Description = d
	if f.Location() != nil {
		err = p.packFile(ctx, f, &out)
	} else {
		err = p.copyRows(ctx, f, &out)
	}
	p.packed[f] = out
	return out, err
}

func (p *packer) packFile(ctx context.Context, f *fragment.Fragment, out *parcel) (err error) {
	out.Description.FieldIDs = p.idsOf(f)
	if out.Family, err = p.familyOf(ctx, f.Location()); err != nil {
		return err
	}
	if err = p.locate(ctx, f.Location(), out); err == nil && p.Families[out.Family].setsRowsAside() {
		_, err = f.Open(ctx)
	}
	return err
}

func (p *packer) locate(ctx context.Context, at *fragment.Location, out *parcel) (err error) {
	if at.Content != nil {
		copied, err := p.copyBytes(ctx, at)
		out.Location, out.Pin = paths.Join(p.dir.Path, copied.Name), copied.Pin
		return err
	}
	if err := CheckFS(at.FS, at.Path); err != nil {
		return err
	}
	p.noteCharges(at.FS, at.Path)
	out.Pin = store.PinOf(at)
	out.Location, err = allow.Absolute(at.Path)
	return err
}

func (p *packer) familyOf(ctx context.Context, at *fragment.Location) (int, error) {
	if i, ok := p.families[at.Family]; ok {
		return i, nil
	}
	if at.Family == nil || at.Family.Format == nil {
		return 0, fmt.Errorf("%s: %w: its location has no format", at.Path, ErrUnreachable)
	}
	name, sample := at.Family.Format.Name(), at.Family.Sample
	out := family{Format: name, Schema: Schema{at.Family.Schema}, Types: Schema{arrow.NewSchema(at.Family.Types, nil)},
		Like: Schema{arrow.NewSchema(at.Family.Like, nil)}, Sample: make([]parcel, len(sample)), SampleBytes: at.Family.SampleBytes}
	for i := range sample {
		out.Sample[i].Description.Path = sample[i].Path
		if err := p.locate(ctx, &sample[i], &out.Sample[i]); err != nil {
			return 0, err
		}
	}
	switch f := at.Family.Format.(type) {
	case parquet.Format, ipc.Format:
	case csv.Format:
		out.CSV = f
	case json.Format:
		out.JSON = f
	default:
		out.Custom = true
		if !slices.Contains(p.formats, name) {
			return 0, lacking(at.Path, name)
		}
	}
	p.families[at.Family], p.Families = len(p.Families), append(p.Families, out)
	return len(p.Families) - 1, nil
}

func lacking(path, format string) error {
	return fmt.Errorf("%s: %w: the workers lack this program's format %q", path, ErrUnreachable, format)
}

func (p *packer) copyBytes(ctx context.Context, file *fragment.Location) (scratch.File, error) {
	name := fmt.Sprint("stream-", len(p.packed))
	from, err := file.Content(ctx)
	if err != nil {
		return scratch.File{}, err
	}
	defer from.Close()
	to, err := p.dir.Create(ctx, name)
	if err != nil {
		return scratch.File{}, err
	}
	defer to.Abort()
	const step = 16 << 20
	for at := int64(0); at < from.Size() && err == nil; at += step {
		if err = ctx.Err(); err == nil {
			_, err = io.Copy(to, io.NewSectionReader(from, at, min(step, from.Size()-at)))
		}
	}
	if err == nil {
		err = to.Commit()
	}
	if err != nil {
		return scratch.File{}, err
	}
	return p.dir.Stat(ctx, name)
}

func (p *packer) copyRows(ctx context.Context, f *fragment.Fragment, out *parcel) error {
	file, err := f.File(ctx)
	if err != nil {
		return err
	}
	if p.copies == nil {
		copies, err := p.dir.NewWriter(ctx, copiesName, 16<<20)
		if err != nil {
			return err
		}
		p.copies = copies
	}
	if n := len(p.Schemas); n == 0 || p.Schemas[n-1].Arrow != file.Schema() {
		p.Schemas = append(p.Schemas, Schema{file.Schema()})
	}
	out.Schema = len(p.Schemas) - 1
	request := &format.Request{Schema: file.Schema(), BatchRows: 32 << 10, Allocator: memory.DefaultAllocator}
	for i, group := range file.RowGroups() {
		if _, err := file.Read(ctx, i, request, func(batch arrow.RecordBatch) error { return p.copies.Add(0, batch) }); err != nil {
			return err
		}
		blocks, err := p.copies.Flush()
		if err != nil {
			return err
		}
		copied := copiedGroup{RowGroup: group}
		for _, b := range blocks[p.blocks:] {
			copied.Pieces = scratch.Extend(copied.Pieces, 0, b)
		}
		p.blocks, out.Groups = len(blocks), append(out.Groups, copied)
	}
	return ctx.Err()
}
