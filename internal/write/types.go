package write

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// Types finds the types in which to read text that is to join a dataset. It takes no lock.
type Types struct {
	dest     string
	opts     Options
	fields   []arrow.Field
	looked   bool
	complete bool // every footer has had its say
}

// TypesOf returns nil if the rows will join nothing. It reads nothing until it is asked.
func TypesOf(dest string, o Options) *Types {
	if !o.Mode.adds() || dest == "" || o.setDefaults() != nil {
		return nil
	}
	return &Types{dest: paths.Clean(dest), opts: o}
}

// Fields returns the dataset's columns and keys, at first by a sample of its files.
func (t *Types) Fields(ctx context.Context) ([]arrow.Field, error) {
	if t.looked {
		return t.fields, nil
	}
	err := t.look(ctx, false)
	return t.fields, err
}

// Reconsider reads the other footers if the input is unlike the sample, or has no schema because it
// failed. It reports whether the types have changed, so that the text must be read again.
func (t *Types) Reconsider(ctx context.Context, input *arrow.Schema) bool {
	sample := t.fields
	isUnlike := func(field arrow.Field) bool {
		i := dataset.FieldNamed(sample, field.Name)
		return i < 0 || !readsAs(field.Type, sample[i].Type)
	}
	if !t.looked || t.complete || input != nil && !slices.ContainsFunc(input.Fields(), isUnlike) {
		return false
	}
	// The write will meet any fault in those footers itself.
	return t.look(ctx, true) == nil && !slices.EqualFunc(sample, t.fields, arrow.Field.Equal)
}

// readsAs reports whether text that was read in one type has kept all that a wider stored one would.
func readsAs(read, stored arrow.DataType) bool {
	if stored == nil || read == nil {
		return read == nil
	}
	read, stored = cell.Plain(read), cell.Plain(stored)
	if bits := column.FloatBits(read); 0 < bits && bits < 64 {
		return false
	}
	return len(narrowings("", read, stored)) == 0 &&
		!slices.ContainsFunc(partsOf(read, stored), func(p part) bool { return !readsAs(p.from.Type, p.to.Type) })
}

func (t *Types) look(ctx context.Context, everyFile bool) error {
	err := t.glance(ctx, everyFile, !everyFile)
	for try := 1; try < glances && (errors.Is(err, errSampled) || errors.Is(err, fragment.ErrChanged)); try++ {
		err = t.glance(ctx, everyFile, !everyFile && !errors.Is(err, errSampled))
	}
	return err
}

func (t *Types) glance(ctx context.Context, everyFile, sampled bool) error {
	w := &Write{opts: t.opts, destination: newDestination(t.dest, &t.opts)}
	w.unlocked = true
	if sampled {
		w.sampling = &sampling{}
	}
	err := w.survey(ctx, &w.opts)
	if errors.Is(err, fs.ErrNotExist) {
		w.sibling, err = w.findSibling(ctx)
	}
	if err != nil {
		return err
	}
	var fields []arrow.Field
	complete := true
	switch {
	case len(w.leaves) > 0:
		stored, err := w.storedColumns(ctx, everyFile, false)
		if err != nil {
			return err
		}
		if !stored.headerOnly() {
			fields, complete = slices.Concat(w.keyTypes(stored), stored.Fields()), stored.complete
		}
	case w.sibling != nil:
		if opened, err := openStored(ctx, w.sibling.File); err == nil { // a damaged file has no say
			fields = opened.Schema().Fields()
		}
	}
	t.fields, t.looked, t.complete = fields, true, complete
	return nil
}

// keyTypes returns the recorded types, or else those that the names show. Digits are left to be
// inferred, since 1 goes to an existing month=01.
func (t *destination) keyTypes(stored *storedColumns) (keys []arrow.Field) {
	recorded, _ := dataset.RecordedKeys(stored.Schema)
	for name, seen := range t.seenKeys() {
		if dataset.FieldNamed(recorded, name) < 0 && seen.HasValues() && !seen.AreDigits() {
			keys = append(keys, arrow.Field{Name: name, Type: seen.Inferred()})
		}
	}
	slices.SortFunc(keys, func(a, b arrow.Field) int { return dataset.CompareNames(a.Name, b.Name) })
	return append(recorded, keys...)
}

// IsBlank reports whether the input is text with no rows, or has no columns either.
func (in Input) IsBlank(ctx context.Context) bool {
	header, empty := onlyHeaders(ctx, in.Reads)
	return empty && (header != "" || in.Schema.NumFields() == 0)
}
