package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// KeyClash is documented in package hive.
type KeyClash int

const (
	RefuseClash KeyClash = iota
	PathWins
	FileWins
)

var ErrKeyClash = errors.New("the file and its path disagree")

func keysIn(schema *arrow.Schema, keys []arrow.Field) (names []string) {
	for _, key := range keys {
		if schema.HasField(key.Name) {
			names = append(names, key.Name)
		}
	}
	return names
}

// yieldKeys takes out the keys that a part stores, and gives the others the types of their columns.
func (dr *draft) yieldKeys(p part, keys map[string]any, schema *arrow.Schema) (err error) {
	for _, key := range p.leaf.keys {
		if slices.Contains(dr.unified.stores[p.file], key.Key) {
			delete(keys, key.Key)
		} else if keys[key.Key], err = segment.Value(key, schema.Field(schema.FieldIndices(key.Key)[0]).Type); err != nil {
			return fmt.Errorf("%w: %s lacks the column %q that other files store, and its path cannot stand in: %w", ErrLayout, p.Path, key.Key, err)
		}
	}
	return nil
}

// mayClash reports whether checkStoredKeys has yet to read the part.
func (dr *draft) mayClash(p part, stored *arrow.Schema) bool {
	return dr.opts.KeyClash == RefuseClash && !p.keysHold.Load() &&
		slices.ContainsFunc(p.leaf.keys, func(key segment.Segment) bool { return stored.HasField(key.Key) })
}

// checkStoredKeys compares the part's keys with its columns of the same names, once.
func checkStoredKeys(ctx context.Context, p part, opened format.File) error {
	for _, key := range p.leaf.keys {
		found := opened.Schema().FieldIndices(key.Key)
		if len(found) == 0 || p.keysHold.Load() {
			continue
		}
		err := checkStoredKey(ctx, opened, opened.Schema().Field(found[0]), key)
		if errors.Is(err, ErrKeyClash) {
			return &format.Error{Path: p.Path, Column: key.Key, Err: fmt.Errorf(
				"%w; %w, and %w the directory's", err,
				remedy.New("hive.Options.KeyClash", "hive.FileWins", "reads the file's values"), remedy.New("hive.Options.KeyClash", "hive.PathWins", ""))}
		} else if err != nil {
			return err
		}
	}
	p.keysHold.Store(true)
	return nil
}

// checkStoredKey reads the column only where statistics leave a doubt.
func checkStoredKey(ctx context.Context, opened format.File, field arrow.Field, key segment.Segment) error {
	if field.Type.ID() == arrow.NULL {
		return nil // a placeholder, which holds no value to lose
	}
	differs := DiffersFrom(field, key)
	request := &format.Request{Schema: arrow.NewSchema([]arrow.Field{field}, nil), BatchRows: 1 << 15, Allocator: mem.Recycler}
	for i := range opened.RowGroups() {
		if stored, ok := opened.(format.Pushdown); ok && differs != nil {
			if verdict, _ := differs.Simplify(func(path expr.Path) expr.Facts { return stored.Facts(i, path) }); verdict == expr.Never {
				continue
			}
		}
		_, err := opened.Read(ctx, i, request, func(batch arrow.RecordBatch) error {
			rows := make([]uint64, kernel.Words(int(batch.NumRows())))
			kernel.Fill(rows, int(batch.NumRows()))
			if differs != nil {
				if err := differs.Match(batch, rows); err != nil {
					return err
				}
			}
			for row := range int(batch.NumRows()) {
				if rows[row/64]>>(row%64)&1 != 0 {
					return fmt.Errorf("%w: it holds %.60s", ErrKeyClash, cell.JSONFormatter(batch.Column(0))(nil, row))
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DiffersFrom returns the condition that a column is not the key, or nil if it can never be.
func DiffersFrom(field arrow.Field, key segment.Segment) *expr.Bound {
	value, err := segment.Value(key, field.Type)
	if err != nil {
		return nil
	}
	other := arrow.Field{Name: field.Name + " in the path", Type: field.Type, Nullable: true}
	stored, named := expr.Col(field.Name), expr.Col(other.Name)
	condition := expr.Or(stored.IsNull(), stored.Ne(named))
	if value == nil {
		condition = stored.IsNotNull()
	} else if f, ok := value.(float64); ok && math.IsNaN(f) {
		condition = expr.Or(stored.IsNull(), expr.Not(expr.Call("isnan", stored)))
	}
	bound, err := expr.BindFilter(condition, arrow.NewSchema([]arrow.Field{field, other}, nil))
	if err != nil {
		return nil
	}
	return binding.With(bound, map[string]any{other.Name: value})
}
