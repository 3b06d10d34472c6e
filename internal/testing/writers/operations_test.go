package writers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/hive"
	"github.com/dsscan/dsscan/internal/testing/model"
)

// An entry is a row of the dataset y=Y/m=M. Tip is a column that only some writes have, and is 0 for null.
type entry struct {
	ID      int64 `parquet:"id"`
	Version int64 `parquet:"version"`
	Tip     int64 `parquet:"tip"`
	Y       int64 `parquet:"y"`
	M       int64 `parquet:"m"`
}

// entries is the model of a dataset: its rows in the order of a query.
type entries []entry

func (e entries) with(added entries) entries {
	return slices.SortedStableFunc(slices.Values(slices.Concat(e, added)), func(a, b entry) int {
		return cmp.Or(cmp.Compare(a.Y, b.Y), cmp.Compare(a.M, b.M))
	})
}

func (e entries) without(goes func(entry) bool) entries {
	return slices.DeleteFunc(slices.Clone(e), goes)
}

func (e entries) within(s scope) entries {
	return e.without(func(row entry) bool { return !s.has(row) })
}

func (e entries) hasID(row entry) bool {
	return slices.ContainsFunc(e, func(other entry) bool { return other.ID == row.ID })
}

// A scope is the values of the outer keys: none for the whole dataset, and two for one partition.
type scope []int64

var entryKeys = []string{"y", "m"}

func randomScope(r *rand.Rand) scope {
	return scope{1 + r.Int64N(2), 1 + r.Int64N(2)}[:model.Pick(r, 0, 0, 0, 1, 2)]
}

func (s scope) has(row entry) bool { return slices.Equal(scope{row.Y, row.M}[:len(s)], s) }

func (s scope) path() (path string) {
	for i, value := range s {
		path += fmt.Sprintf("/%s=%d", entryKeys[i], value)
	}
	return path
}

// randomRows have few ids, so that operations meet each other's.
func (s scope) randomRows(r *rand.Rand, distinct bool) (rows entries) {
	for range 1 + r.IntN(5) {
		keys := append(slices.Clone(s), 1+r.Int64N(2), 1+r.Int64N(2))
		row := entry{ID: r.Int64N(10), Version: r.Int64N(4), Y: keys[0], M: keys[1]}
		if !distinct || !rows.hasID(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// A place is where a dataset is.
type place struct {
	fs   afero.Fs
	root string
}

// source spells the rows of a scope as their directory, as a glob, or as a filter of the whole.
func (p place) source(ctx context.Context, s scope, spelling int) (exec.Plan, error) {
	ds, err := hive.Open(ctx, p.root+[]string{s.path(), s.path() + "/**/*.parquet", ""}[spelling], &hive.Options{FS: p.fs})
	plan := exec.From(ds)
	for i, value := range s {
		plan = plan.Filter(expr.Col(entryKeys[i]).Eq(value))
	}
	return plan, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, hive.ErrNoFiles)
}

// read takes a scope that is not there to have no rows.
func (p place) read(ctx context.Context, s scope, spelling int) (rows entries, err error) {
	plan, err := p.source(ctx, s, spelling)
	var table *model.Table
	if err == nil {
		table, err = tableOf(ctx, plan)
	}
	if isAbsent(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, row := range table.Rows {
		get := func(name string) (value int64) {
			if table.Schema.HasField(name) {
				value, _ = row[table.Index(name)].(int64)
			}
			return value
		}
		rows = append(rows, entry{get("id"), get("version"), get("tip"), get("y"), get("m")})
	}
	return rows, nil
}

// tableOf gives no row until it has all, so that it can start again beside a write.
func tableOf(ctx context.Context, plan exec.Plan) (*model.Table, error) {
	all, err := plan.Table(ctx)
	if err != nil {
		return nil, err
	}
	defer all.Release()
	table, batches := model.FromBatches(all.Schema()), array.NewTableReader(all, -1)
	defer batches.Release()
	for batches.Next() {
		table.Append(batches.RecordBatch())
	}
	return table, nil
}

// An operation is a change, and what it makes of the model.
type operation struct {
	scope
	name  string
	run   func(ctx context.Context, at place, opts hive.WriteOptions) (hive.WriteResult, error)
	apply func(before entries) (after entries, written int)
	// Its scope need not be there, or its rows may lack a column that all the files have by now.
	mayFindNothing, mayNotFit bool
}

// An outcome is what an operation reported.
type outcome struct {
	hive.WriteResult
	err error
}

func (op operation) at(ctx context.Context, p place, opts hive.WriteOptions) (o outcome) {
	opts.FS = p.fs
	o.WriteResult, o.err = op.run(ctx, p, opts)
	return o
}

// explains returns the dataset after the operation, if that outcome is right for the one before it.
func (op operation) explains(before entries, o outcome) (entries, bool) {
	switch {
	case op.mayFindNothing && isAbsent(o.err):
		return before, len(before.within(op.scope)) == 0
	case op.mayNotFit && errors.Is(o.err, hive.ErrMismatch):
		return before, true
	}
	after, written := op.apply(before)
	return after, o.err == nil && o.Rows == int64(written) && o.RemovedRows == int64(len(before)+written-len(after))
}

var kinds = []func(*rand.Rand, scope) operation{appending, upserting, deleting, replacing, rewriting, overwriting, deletingByList, compacting, evolving}

func randomOperation(r *rand.Rand, kind int) operation {
	s := randomScope(r)
	op := kinds[kind%len(kinds)](r, s)
	op.scope, op.name = s, fmt.Sprintf("%s at %q", op.name, s.path())
	return op
}

// storing returns the run of a write of given rows. They have the column tip only if the first has a value there.
func storing(s scope, rows entries, store func(context.Context, exec.Plan, string, hive.WriteOptions) (hive.WriteResult, error)) func(context.Context, place, hive.WriteOptions) (hive.WriteResult, error) {
	return func(ctx context.Context, p place, opts hive.WriteOptions) (hive.WriteResult, error) {
		ds, err := fragment.FromRows(rows)
		if err != nil {
			return hive.WriteResult{}, err
		}
		plan := exec.From(ds)
		if len(rows) == 0 || rows[0].Tip == 0 {
			plan = plan.Select(expr.Star("tip"))
		}
		opts.PartitionBy, opts.FileRows, opts.Evolve = entryKeys[len(s):], 3, true
		return store(ctx, plan, p.root+s.path(), opts)
	}
}

func writing(s scope, rows entries, set func(*hive.WriteOptions)) func(context.Context, place, hive.WriteOptions) (hive.WriteResult, error) {
	return storing(s, rows, func(ctx context.Context, plan exec.Plan, dest string, opts hive.WriteOptions) (hive.WriteResult, error) {
		set(&opts)
		return plan.Write(ctx, dest, &opts)
	})
}

func adding(s scope, rows entries, evolve bool) operation {
	return operation{
		name: fmt.Sprint("append ", rows), mayNotFit: !evolve,
		run:   writing(s, rows, func(o *hive.WriteOptions) { o.Mode, o.Evolve = hive.Append, evolve }),
		apply: func(before entries) (entries, int) { return before.with(rows), len(rows) },
	}
}

func appending(r *rand.Rand, s scope) operation { return adding(s, s.randomRows(r, false), false) }

func evolving(r *rand.Rand, s scope) operation {
	rows := s.randomRows(r, false)
	for i := range rows {
		rows[i].Tip = 1 + r.Int64N(9)
	}
	return adding(s, rows, true)
}

func overwriting(r *rand.Rand, s scope) operation {
	rows, mode := s.randomRows(r, false), model.Pick(r, hive.Overwrite, hive.OverwritePartitions)
	goes := func(row entry) bool {
		return s.has(row) && (mode == hive.Overwrite || len(rows.within(scope{row.Y, row.M})) > 0)
	}
	return operation{
		name:  fmt.Sprint(mode, rows),
		run:   writing(s, rows, func(o *hive.WriteOptions) { o.Mode, o.Evolve = mode, mode != hive.Overwrite }),
		apply: func(before entries) (entries, int) { return before.without(goes).with(rows), len(rows) },
	}
}

// rewriting adds 1 to every version in place, so that a write that it had not read would show.
func rewriting(r *rand.Rand, s scope) operation {
	mode, spelling, byReader := model.Pick(r, hive.Overwrite, hive.OverwritePartitions), r.IntN(3), r.IntN(2) == 0
	return operation{
		name: fmt.Sprint(mode, " in place"), mayFindNothing: true,
		run: func(ctx context.Context, p place, opts hive.WriteOptions) (result hive.WriteResult, err error) {
			opts.Mode, opts.PartitionBy = mode, entryKeys[len(s):]
			for err = fragment.ErrChanged; errors.Is(err, fragment.ErrChanged); {
				plan, openErr := p.source(ctx, s, spelling)
				if openErr != nil {
					return result, openErr
				}
				plan = plan.Derive(expr.MustParse("version + 1").As("version"))
				if !byReader {
					result, err = plan.Write(ctx, p.root+s.path(), &opts)
				} else if reader, readErr := plan.Reader(ctx); readErr != nil {
					err = readErr
				} else {
					result, err = hive.Write(ctx, p.root+s.path(), reader, &opts)
					reader.Release()
				}
			}
			return result, err
		},
		apply: func(before entries) (entries, int) {
			rows := before.within(s)
			for i := range rows {
				rows[i].Version++
			}
			return before.without(s.has).with(rows), len(rows)
		},
	}
}

func upserting(r *rand.Rand, s scope) operation {
	latest := model.Pick(r, "", "version")
	rows := s.randomRows(r, latest == "")
	return operation{
		name: fmt.Sprintf("upsert %v by %q", rows, latest),
		run: storing(s, rows, func(ctx context.Context, plan exec.Plan, dest string, opts hive.WriteOptions) (hive.WriteResult, error) {
			return plan.Upsert(ctx, dest, &exec.UpsertOptions{Key: []string{"id"}, Latest: latest, WriteOptions: opts})
		}),
		apply: func(before entries) (entries, int) {
			all := slices.Concat(before, rows)
			contends := func(i int) bool { return s.has(all[i]) && rows.hasID(all[i]) }
			winners := map[int64]int{}
			for i, row := range all {
				best, known := winners[row.ID]
				if contends(i) && (!known || latest == "" || row.Version >= all[best].Version) {
					winners[row.ID] = i
				}
			}
			var kept, added entries
			for i, row := range all {
				switch {
				case contends(i) && winners[row.ID] != i:
				case i < len(before):
					kept = append(kept, row)
				default:
					added = append(added, row)
				}
			}
			return kept.with(added), len(added)
		},
	}
}

func randomCondition(r *rand.Rand) (expr.Expr, func(entry) bool) {
	id, key := r.Int64N(10), 1+r.Int64N(2)
	conditions := []struct {
		text  string
		holds func(entry) bool
	}{
		{fmt.Sprint("id <= ", id), func(e entry) bool { return e.ID <= id }},
		{"id % 2 = 0", func(e entry) bool { return e.ID%2 == 0 }},
		{fmt.Sprint("y = ", key), func(e entry) bool { return e.Y == key }},
		{fmt.Sprintf("m = %d AND version > 0 OR id = %d", key, id), func(e entry) bool { return e.M == key && e.Version > 0 || e.ID == id }},
		{"true", func(entry) bool { return true }},
	}
	c := model.Pick(r, conditions...)
	return expr.MustParse(c.text), c.holds
}

func removing(s scope, goes func(entry) bool, added entries) func(entries) (entries, int) {
	return func(before entries) (entries, int) {
		return before.without(func(row entry) bool { return s.has(row) && goes(row) }).with(added), len(added)
	}
}

func replacing(r *rand.Rand, s scope) operation {
	condition, holds := randomCondition(r)
	rows := s.randomRows(r, false).without(func(row entry) bool { return !holds(row) })
	return operation{
		name:  fmt.Sprint("replace where ", condition, " by ", rows),
		run:   writing(s, rows, func(o *hive.WriteOptions) { o.ReplaceWhere = condition }),
		apply: removing(s, holds, rows),
	}
}

func deleting(r *rand.Rand, s scope) operation {
	condition, holds := randomCondition(r)
	return deletingWhere(s, condition, holds)
}

func deletingWhere(s scope, condition expr.Expr, holds func(entry) bool) operation {
	return operation{
		name: fmt.Sprint("delete where ", condition), mayFindNothing: true, apply: removing(s, holds, nil),
		run: func(ctx context.Context, p place, opts hive.WriteOptions) (hive.WriteResult, error) {
			return hive.Delete(ctx, p.root+s.path(), condition, &opts)
		},
	}
}

func deletingByList(r *rand.Rand, s scope) operation {
	list := s.randomRows(r, false)
	return operation{
		name: fmt.Sprint("delete the ids of ", list), mayFindNothing: true, apply: removing(s, list.hasID, nil),
		run: storing(s, list, func(ctx context.Context, plan exec.Plan, dest string, opts hive.WriteOptions) (hive.WriteResult, error) {
			return plan.DeleteFrom(ctx, dest, exec.On("id"), &opts)
		}),
	}
}

func compacting(r *rand.Rand, s scope) operation {
	by := model.Pick(r, nil, nil, []exec.SortKey{exec.Desc("id")})
	return operation{
		name: fmt.Sprint("compact by ", by), mayFindNothing: true,
		apply: func(before entries) (entries, int) {
			rows := before.within(s)
			if by != nil {
				slices.SortStableFunc(rows, func(a, b entry) int { return cmp.Compare(b.ID, a.ID) })
			}
			return before.without(s.has).with(rows), 0
		},
		run: func(ctx context.Context, p place, opts hive.WriteOptions) (hive.WriteResult, error) {
			return exec.Compact(ctx, p.root+s.path(), &exec.CompactOptions{Sort: by, WriteOptions: opts})
		},
	}
}
