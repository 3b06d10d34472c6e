package delta

import (
	"context"
	"encoding/binary"
	"strings"
	"sync/atomic"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/table"
)

const (
	mostPartitions = 4096 // that a sieve remembers
	// mostStatsBytes bounds the statistics that a listing keeps for what only a running query learns, such as a join's keys.
	mostStatsBytes = 64 << 20
)

// A query is one replay of the log.
type query struct {
	*Table
	filter      table.Filter
	listsPruned bool // in place of the files that are kept
	statsBytes  atomic.Int64
}

// A sieve decides the fates of files, on one goroutine.
type sieve struct {
	*query
	partitions map[string]*partition // by the text of their values
	spelled    []byte
	stats      *statsReader
	facts      func(expr.Path) expr.Facts // of stats
}

// A partition is the files that have the same keys.
type partition struct {
	keys    map[string]any
	verdict expr.Verdict
	rest    *expr.Bound
}

type listedFile struct {
	*fragment.Fragment
	modified int64
}

func newSieve(q *query) *sieve {
	s := &sieve{query: q, partitions: map[string]*partition{}, stats: newStatsReader(q.schema, q.filter.Columns()...)}
	s.facts = s.stats.facts
	return s
}

// judge completes the entry of an add.
func (s *sieve) judge(e *entry, a *fileAction, name string) {
	e.fate = kept
	if e.fault != nil {
		return
	}
	p, err := s.partitionOf(a.partition)
	if err != nil {
		e.fault = &format.Error{Path: s.log.root.PathOf(name), Err: err}
		return
	}
	if p.verdict == expr.Never {
		e.fate = prunedByKeys
	} else if s.isRuledOut(p.rest, a) {
		e.fate = prunedByStats
	}
	if s.listsPruned == (e.fate != kept) {
		e.listed = s.list(a, s.log.root.PathOf(name), p.keys, e.fate)
	}
}

func (s *sieve) isRuledOut(filter *expr.Bound, a *fileAction) bool {
	if filter == nil || s.filter.KeysOnly {
		return false
	}
	s.stats.read(a.stats())
	verdict, _ := filter.Simplify(s.facts)
	return verdict == expr.Never
}

func (s *sieve) partitionOf(values []string) (*partition, error) {
	s.spelled = s.spelled[:0]
	for _, value := range values {
		s.spelled = append(binary.AppendUvarint(s.spelled, uint64(len(value))), value...)
	}
	if p := s.partitions[string(s.spelled)]; p != nil {
		return p, nil
	}
	keys, err := s.schema.parseKeys(values)
	if err != nil {
		return nil, err
	}
	p := &partition{keys: keys}
	p.verdict, p.rest = binding.GivenKeys(s.filter.Bound, keys)
	if len(s.partitions) == mostPartitions {
		clear(s.partitions)
	}
	s.partitions[string(s.spelled)] = p
	return p, nil
}

// list copies what it keeps of the action.
func (s *sieve) list(a *fileAction, path string, keys map[string]any, fate fate) *listedFile {
	root, schema := s.log.root, s.schema
	f := root.Fragment(path, a.size)
	f.Keys, f.FieldIDs = keys, schema.ids
	rows := int64(-1)
	if fate != prunedByKeys {
		text := a.stats()
		rows = s.stats.rowsIn(text)
		f.Stats = &fragment.Stats{Rows: max(rows, 0)}
		if fate == kept && text != "" && s.statsBytes.Add(int64(len(text))) <= mostStatsBytes {
			f.Stats.Lookup = schema.lookupIn(strings.Clone(text))
		}
	}
	if a.vector.present {
		v := a.vector
		v.storage, v.place = strings.Clone(v.storage), strings.Clone(v.place)
		f.Deleted = func(ctx context.Context) (*fragment.RowSet, error) { return v.read(ctx, root, path, rows) }
	}
	return &listedFile{f, a.modified}
}
