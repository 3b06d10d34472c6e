package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/csv"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/schema/drift"
	"github.com/dsscan/dsscan/internal/schema/foreign"
	"github.com/dsscan/dsscan/internal/store"
)

// A unified is the stored columns of a draft's first parts.
type unified struct {
	parts  int
	schema *arrow.Schema
	spent  *store.Meter
	stores map[*file][]string // the keys that each file has as columns, if files win over paths

	// Each query with a limit needs its own number of parts, so the steps up to the most are kept.
	steps []widening
	most  int
}

// A widening is the unified schema from the part that first needs it.
type widening struct {
	parts  int
	schema *arrow.Schema
}

// narrowTo sets the schema of so many parts, if it is known.
func (u *unified) narrowTo(parts int) bool {
	if u.schema != nil && parts == u.parts {
		return true
	}
	for _, step := range slices.Backward(u.steps) {
		if step.parts <= parts && parts <= u.most {
			u.parts, u.schema = parts, step.schema
			return true
		}
	}
	return false
}

// settle returns the draft's listing, with a schema that meets the need.
func (dr *draft) settle(ctx context.Context, need fragment.Need) (listing *fragment.Listing, err error) {
	err = dr.settling.take(ctx, func() error {
		listing, err = dr.settleInTurn(ctx, need)
		return err
	})
	return listing, err
}

func (dr *draft) settleInTurn(ctx context.Context, need fragment.Need) (*fragment.Listing, error) {
	if dr.cautious != nil {
		return dr.cautious.settle(ctx, need)
	}
	covered := len(dr.parts)
	if need.Fragments > 0 && dr.all == nil && dr.opts.Schema == nil && len(dr.inferred) == 0 {
		covered = min(covered, need.Fragments)
	}
	if !dr.unified.narrowTo(covered) {
		if err := dr.unify(ctx, covered); err != nil {
			return nil, err
		}
	}
	if dr.cache.warm.Load() {
		dr.spent, dr.unified.spent = nil, nil
	} else {
		store.MeterOf(ctx).Include(dr.spent)
		store.MeterOf(ctx).Include(dr.unified.spent)
	}
	stored, err := dr.storedSchema(ctx, need.Names)
	if err != nil {
		return nil, err
	}
	if misled, err := dr.wasMisled(ctx, stored); err != nil {
		return nil, err
	} else if misled {
		if dr.cautious, err = dr.draftInTurn(ctx, dr.roots, dr.byExactNames(), dr.lenient); err != nil {
			return nil, err
		}
		return dr.cautious.settle(ctx, need)
	}
	partial := covered < len(dr.parts)
	schema, err := dr.fullSchema(stored, partial)
	if err != nil {
		return nil, err
	}
	return dr.listing(schema, partial)
}

// unify finds the columns that hold the values of so many parts.
func (dr *draft) unify(ctx context.Context, covered int) error {
	u := unified{parts: covered, most: covered, stores: map[*file][]string{}}
	ctx, u.spent = dr.metered(ctx)
	parts, _ := dr.byPath(dr.parts[:covered])
	replaced := dr.keys
	switch {
	case dr.all != nil:
		parts = dr.all
	case dr.opts.Schema != nil || len(parts) == 0:
		parts = []part{dr.first}
	}
	if dr.opts.KeyClash == FileWins {
		replaced = nil
	}
	var all drift.Unifier
	var last *arrow.Schema
	lenient, visited := dr.lenient, 0
	stepwise := dr.cache.lasting && !lenient && dr.all == nil && dr.opts.Schema == nil && !dr.filtersPaths()
	err := dr.eachSchema(ctx, parts, 64, lenient, func(p part, schema *arrow.Schema) error {
		visited++
		if dr.opts.KeyClash == FileWins {
			u.stores[p.file] = keysIn(schema, dr.keys)
		}
		if schema == last || last != nil && dr.opts.Schema != nil {
			return nil
		}
		last = schema
		if err := all.Add(p.Path, dr.withGivenTypes(schema), replaced); err != nil && (!lenient || dr.opts.UnifySchemas) {
			return fmt.Errorf("%w; %w", err,
				remedy.New("hive.Options.Types", "", "gives a column one type for all the files"))
		}
		if stepwise {
			now := all.Schema()
			if len(u.steps) == 0 || !now.Equal(u.steps[len(u.steps)-1].schema) {
				u.steps = append(u.steps, widening{visited, now})
			}
		}
		return nil
	})
	if err == nil && len(dr.parts) == 0 && !lenient {
		_, err = dr.openPart(ctx, dr.first) // if its keys are false, they may have ruled out rows that match
	}
	if err == nil {
		u.schema = all.Schema()
		dr.unified = u
	}
	return err
}

func (d *Dataset) withGivenTypes(schema *arrow.Schema) *arrow.Schema {
	if len(d.opts.Types) == 0 {
		return schema
	}
	schema = foreign.Described(schema)
	var retyped []string
	fields, spellings := schema.Fields(), column.SpellingsIn(schema, arrow.NewSchema(d.opts.Types, nil))
	for _, given := range d.opts.Types {
		given.Name, given.Nullable = spellings.Of(given.Name), true
		for _, i := range schema.FieldIndices(given.Name) {
			fields[i], retyped = foreign.Retyped(fields[i], given), append(retyped, given.Name)
		}
	}
	return foreign.Replaced(arrow.NewSchema(fields, new(schema.Metadata())), retyped)
}

// storedSchema returns the given schema, or the unified one with the names that only other files have.
func (dr *draft) storedSchema(ctx context.Context, names []string) (*arrow.Schema, error) {
	schema := dr.unified.schema
	if given := dr.opts.Schema; given != nil {
		if sameFormat(dr.first.format, csv.Format{}) && dr.first.Size > 0 {
			if err := dr.checkGiven(ctx, given.Fields(), remedy.New("hive.Options.Schema", "", "")); err != nil {
				return nil, err
			}
		}
		metadata := schema.Metadata()
		if given.HasMetadata() {
			metadata = given.Metadata()
		}
		return dr.withGivenTypes(arrow.NewSchema(given.Fields(), &metadata)), nil
	}
	if err := dr.checkGiven(ctx, dr.opts.Types, remedy.New("hive.Options.Types", "", "")); err != nil {
		return nil, err
	}
	for _, given := range dr.opts.Types {
		names = append(slices.Clip(names), given.Name)
	}
	names = dr.lacking(names)
	if err := dr.lookFor(ctx, names); err != nil {
		return nil, err
	}
	for _, name := range names {
		if dr.found[name] == nil {
			continue
		}
		var both drift.Unifier
		found := dr.withGivenTypes(arrow.NewSchema(dr.found[name], nil))
		if err := errors.Join(both.Add("the files that are read", schema, nil), both.Add("the first that has "+name, found, dr.keys)); err != nil {
			return nil, err
		}
		schema = both.Schema()
	}
	return schema, nil
}

// lacking returns the names that are neither keys nor in the unified schema.
func (dr *draft) lacking(names []string) []string {
	schema, keys := dr.unified.schema, arrow.NewSchema(dr.keys, nil)
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return schema.HasField(name) || len(drift.Holding(schema, name))+len(drift.Holding(keys, name)) > 0
	})
}

// checkGiven fails for a column that no file has, which is most likely a slip.
func (dr *draft) checkGiven(ctx context.Context, given []arrow.Field, option remedy.Remedy) error {
	names := make([]string, len(given))
	for i, field := range given {
		names[i] = field.Name
	}
	names = dr.lacking(names)
	if err := dr.lookFor(ctx, names); err != nil {
		return err
	}
	for _, name := range names {
		if dr.found[name] == nil {
			return &format.Error{Path: dr.first.Path, Err: fmt.Errorf("%w names the column %q, which no file has; this one has %s",
				option, name, someNames(dr.stored))}
		}
	}
	return nil
}

func someNames(schema *arrow.Schema) string {
	const most = 12
	var names []string
	for _, field := range schema.Fields()[:min(most, schema.NumFields())] {
		names = append(names, field.Name)
	}
	if schema.NumFields() > most {
		return fmt.Sprintf("%.60q and more", names)
	}
	return fmt.Sprintf("%.60q", names)
}

// lookFor searches the files that the unified schema does not cover, until it has found the names.
func (dr *draft) lookFor(ctx context.Context, names []string) error {
	sought := slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, known := dr.found[name]; return known })
	if len(sought) == 0 || dr.all != nil && dr.opts.Schema == nil {
		return nil
	}
	if dr.found == nil {
		dr.found = map[string][]arrow.Field{}
	}
	var last *arrow.Schema
	search := func(parts []part) error {
		return dr.eachSchema(ctx, parts, 1, true, func(_ part, schema *arrow.Schema) error {
			if schema == last {
				return nil
			}
			last = schema
			sought = slices.DeleteFunc(sought, func(name string) bool {
				holding := drift.Holding(schema, name)
				if len(holding) > 0 {
					dr.found[name] = holding
				}
				return len(holding) > 0
			})
			if len(sought) == 0 {
				return errFound
			}
			return nil
		})
	}
	_, uncovered := dr.byPath(dr.parts[:dr.unified.parts])
	uncovered = append(uncovered, dr.parts[dr.unified.parts:]...)
	if dr.opts.Schema != nil {
		uncovered = dr.parts
	}
	err := search(uncovered)
	if err == nil {
		if uncovered, err = dr.partsRuledOut(ctx, true); err == nil {
			err = search(uncovered)
		}
	}
	if err != nil && !errors.Is(err, errFound) {
		return err
	}
	for _, name := range sought {
		dr.found[name] = nil
	}
	return nil
}

// fullSchema adds the keys, and the file and row columns. With unseen files to come, which may
// lack any column, all are nullable.
func (dr *draft) fullSchema(stored *arrow.Schema, partial bool) (*arrow.Schema, error) {
	fields := stored.Fields()
	for i := range fields {
		fields[i].Nullable = fields[i].Nullable || partial || dr.opts.Schema != nil
	}
	for _, key := range dr.keys {
		switch i := FieldNamed(fields, key.Name); {
		case i < 0:
			fields = append(fields, key)
		case dr.opts.KeyClash == FileWins && dr.declaredType(key.Name) == nil:
			fields[i].Nullable = true
		default:
			fields[i] = key
		}
	}
	for _, added := range []arrow.Field{
		{Name: dr.opts.FileColumn, Type: arrow.BinaryTypes.String},
		{Name: dr.opts.RowColumn, Type: arrow.PrimitiveTypes.Int64},
	} {
		if added.Name == "" {
			continue
		}
		if FieldNamed(fields, added.Name) >= 0 {
			return nil, fmt.Errorf("cannot add the column %q: the dataset has one of that name", added.Name)
		}
		fields = append(fields, added)
	}
	schema := column.SchemaLike(stored, fields, withoutOwnEntries(stored.Metadata()))
	if max(len(dr.parts), len(dr.all)) > 1 {
		schema = foreign.Rearranged(schema)
	}
	return schema, nil
}
