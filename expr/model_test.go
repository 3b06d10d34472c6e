package expr_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func isRowError(err error) bool {
	return errors.Is(err, expr.ErrOverflow) || errors.Is(err, expr.ErrInvalidValue)
}

func TestEvalAgreesWithTheModel(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		r := model.Rand(seed)
		table := model.RandomTable(r, r.IntN(150), &model.Options{Types: model.AllTypes(), Nested: seed%4 == 0, Tame: seed%3 == 0})
		batches := table.Batches(nil, r, 150)
		for range 8 {
			e := model.RandomExpr(r, table, &model.ExprOptions{MayFail: true})
			want, wantErr := e.EvalAll(table)
			b := bind(t, e.String(), table.Schema)
			var err error
			done := 0
			for _, batch := range batches {
				arr, failure := b.Eval(nil, batch)
				err = errors.Join(err, failure)
				if failure == nil && wantErr == nil {
					if diff := model.DiffValues(e.Type, want[done:done+arr.Len()], arr, model.AnyTypes); diff != "" {
						t.Errorf("seed %d: %s: from row %d, %s\n%.300s", seed, e, done, diff, table.Select(e.Columns()...))
						break
					}
				}
				done += int(batch.NumRows())
			}
			if (wantErr != nil) != (err != nil) || err != nil && !isRowError(err) {
				t.Errorf("seed %d: %s: got error %.200v, want %v", seed, e, err, wantErr)
			}
		}
	}
}

func TestMatchAgreesWithTheModel(t *testing.T) {
	for seed := range model.Seeds(*seeds) {
		r := model.Rand(seed)
		table := model.RandomTable(r, r.IntN(200), &model.Options{Types: model.AllTypes(), Nested: seed%4 == 0, Tame: seed%3 == 0})
		skipped := r.IntN(len(table.Rows)/8 + 1)
		batch := table.Batch(nil).NewSlice(int64(skipped), int64(len(table.Rows)))
		for range 8 {
			e := model.RandomFilter(r, table, &model.ExprOptions{MayFail: true, Plain: r.IntN(3) == 0})
			every := model.Pick(r, 1, 1, 2, 40)
			var (
				want    []int
				wantErr error
			)
			for i := 0; skipped+i < len(table.Rows); i += every {
				keeps, err := e.Match(table.Schema, table.Rows[skipped+i])
				wantErr = errors.Join(wantErr, err)
				if keeps {
					want = append(want, i)
				}
			}
			got, err := match(bind(t, e.String(), table.Schema), batch, func(i int) bool { return i%every == 0 })
			if errors.Is(wantErr, model.ErrUnsettled) {
				continue
			}
			if (wantErr != nil) != isRowError(err) || wantErr == nil && !slices.Equal(got, want) {
				t.Errorf("seed %d: %s: got %.100v, %v; want %.100v, %.50v\n%.300s", seed, e, model.Show(got), err, model.Show(want), wantErr, table.Select(e.Columns()...))
			}
		}
	}
}
