package join

import (
	"context"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/order"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/keys"
)

// blowUp is how many times its inputs a result may be without a notice.
const blowUp = 10

// A tally counts matching pairs, and knows the key that has most.
type tally struct {
	pairs float64
	key   string
	rows  [2]int64 // that the key has on each side
}

func (t tally) worst() float64 { return float64(t.rows[Left]) * float64(t.rows[Right]) }

func sum(tallies []tally) (all tally) {
	for _, t := range tallies {
		all.pairs += t.pairs
		if t.worst() > all.worst() {
			all.key, all.rows = t.key, t.rows
		}
	}
	return all
}

// warn gives the notice if duplicates blow the result up. It counts only if most, a bound on the
// pairs, leaves that open.
func (j *joiner) warn(most float64, count func() (tally, error)) error {
	rows := [2]int64{j.sides[Left].Rows, j.sides[Right].Rows}
	if !j.multiplies() || !blowsUp(most, rows) {
		return nil
	}
	t, err := count()
	if err == nil {
		t.report(j.env, rows)
	}
	return err
}

// multiplies reports whether a left row can be in the result more than once.
func (s *Spec) multiplies() bool { return s.Pairs && s.AsOf == nil }

func blowsUp(pairs float64, rows [2]int64) bool {
	return pairs > blowUp*float64(rows[Left]+rows[Right])
}

// report gives the notice, if it is due for sides of that many rows.
func (t tally) report(env *flow.Env, rows [2]int64) {
	if blowsUp(t.pairs, rows) {
		env.Notify(format.Notice{Message: fmt.Sprintf(
			"duplicate keys make a join of %d and %d rows give %.0f matches; the worst is %s, with %d rows on the left and %d on the right",
			rows[Left], rows[Right], t.pairs, t.key, t.rows[Left], t.rows[Right])})
	}
}

func (m *merger) mostPairs() (most float64) {
	for i := range m.sorted.Ranges {
		most += mostPairs(&m.sorted.Ranges[i])
	}
	return most
}

func (m *merger) tally(ctx context.Context, threads int) (tally, error) {
	tallies := make([]tally, len(m.sorted.Ranges))
	err := flow.Parallel(ctx, threads, len(tallies), func(_ context.Context, _, r int) error {
		left, right := m.sorted.Ranges[r].Words[Left], m.sorted.Ranges[r].Words[Right]
		var t tally
		var worst uint64
		for i, j := 0, 0; i < len(left); {
			j = keys.Seek(right, j, left[i]&^m.mask)
			key := tally{rows: [2]int64{int64(countEqual(left, i, left[i], m.mask)), int64(m.matches(right, j, left[i]))}}
			t.pairs += key.worst()
			if key.worst() > t.worst() {
				t.rows, worst = key.rows, left[i]&m.mask
			}
			i += int(key.rows[Left])
		}
		if t.pairs > 0 {
			t.key = m.spellKey(m.tables[Left], worst)
		}
		tallies[r] = t
		return nil
	})
	return sum(tallies), err
}

func (j *joiner) spellKey(left *order.Table, place uint64) string {
	chunk, parts := left.Chunks[place>>column.ChunkShift], make([]string, len(j.Keys))
	for k, key := range j.Keys {
		value := cell.FieldJSONFormatter(chunk.Schema().Field(key[Left]), chunk.Column(key[Left]))(nil, int(place%column.ChunkRows))
		parts[k] = fmt.Sprintf("%s = %.80s", chunk.ColumnName(key[Left]), value)
	}
	return strings.Join(parts, ", ")
}
