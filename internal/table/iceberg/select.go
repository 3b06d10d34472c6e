package iceberg

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/table"
)

// A selection is one filter's way through the manifests.
type selection struct {
	*Table
	table.Filter
	tested   []measuredField // what the filter names
	listed   []measuredField // what a fragment's Stats have
	bySpec   sync.Map        // of *partitionFilter
	deletes  *deleteIndex    // nil if there are none
	kept     atomic.Int64
	inverted bool // the files that are ruled out are wanted
}

// selectFiles is the table's [table.Selector].
func (t *Table) selectFiles(ctx context.Context, filter table.Filter) (out table.Selection, err error) {
	s := t.newSelection(filter)
	var data, deletes []*manifest
	totals := new(fragment.PrunedTotals)
	skipped, counted := false, true
	for i := range t.manifests {
		m := &t.manifests[i]
		switch kept := s.keepsManifest(m); {
		case kept && m.Content == contentData:
			data = append(data, m)
		case kept:
			deletes = append(deletes, m)
		case m.Content == contentData:
			totals.ByKeys, skipped, counted = totals.ByKeys+m.files(), true, counted && m.files() >= 0
		}
	}
	if len(data) > 0 && len(deletes) > 0 {
		if s.deletes, err = s.readDeletes(ctx, deletes); err != nil {
			return out, err
		}
	}
	s.listed = t.fieldsToList(data)
	readers, err := readManifests(ctx, t, data, s.newDataReader)
	if err != nil {
		return out, err
	}
	for _, r := range readers {
		out.Kept = append(out.Kept, r.fragments...)
		totals.ByKeys, totals.ByStats, totals.Bytes = totals.ByKeys+r.pruned.ByKeys, totals.ByStats+r.pruned.ByStats, totals.Bytes+r.pruned.Bytes
	}
	if skipped {
		totals.Bytes = -1
	}
	if skipped || totals.ByKeys+totals.ByStats > 0 {
		out.Pruned = func(ctx context.Context) ([]*fragment.Fragment, error) { return t.prunedFiles(ctx, filter) }
	}
	if out.Pruned != nil && counted {
		out.PrunedTotals = totals
	}
	return out, nil
}

func (t *Table) newSelection(filter table.Filter) *selection {
	s := &selection{Table: t, Filter: filter}
	named := filter.Columns()
	for _, f := range t.schema.byID {
		if f.isFlat() && slices.ContainsFunc(named, func(path expr.Path) bool { return slices.Equal(path, f.path) }) {
			s.tested = append(s.tested, measured(f))
		}
	}
	return s
}

// fieldsToList returns the first columns, as many as there is room for. The filter has used its own by then,
// so their statistics serve only what a scan learns as it runs, such as a join's keys.
func (t *Table) fieldsToList(data []*manifest) (fields []measuredField) {
	const mostFacts = 1 << 18
	files := int64(1)
	for _, m := range data {
		files += min(max(m.files(), m.Bytes/64), mostFacts)
	}
	for _, f := range t.schema.columns {
		if f.isFlat() && int64(len(fields)) < mostFacts/files {
			fields = append(fields, measured(f))
		}
	}
	return fields
}

// prunedFiles lists the files that selectFiles leaves out.
func (t *Table) prunedFiles(ctx context.Context, filter table.Filter) (files []*fragment.Fragment, err error) {
	s := t.newSelection(filter)
	s.inverted = true
	var data []*manifest
	for i, m := range t.manifests {
		if m.Content == contentData {
			data = append(data, &t.manifests[i])
		}
	}
	readers, err := readManifests(table.Unmetered(ctx), t, data, s.newDataReader)
	if err != nil {
		return nil, err
	}
	for _, r := range readers {
		files = append(files, r.fragments...)
	}
	return files, nil
}

// count is called for each file that is kept in memory.
func (s *selection) count() error {
	const mostFiles = 1 << 22
	if s.kept.Add(1) > mostFiles {
		return fmt.Errorf("%w: the query needs over %d of the table's files; filter by its partitions", format.ErrLimit, mostFiles)
	}
	return nil
}

func (s *selection) filterOf(of *spec) *partitionFilter {
	p, ok := s.bySpec.Load(of)
	if !ok {
		p, _ = s.bySpec.LoadOrStore(of, newPartitionFilter(of, s.Bound))
	}
	return p.(*partitionFilter)
}

func (s *selection) keepsManifest(m *manifest) bool {
	return s.KeysOnly || m.spec == nil || s.filterOf(m.spec).keepsManifest(m)
}

// A partition is what the files of one have in common.
type partition struct {
	*spec
	key    partitionKey
	values []any
	keys   map[string]any
	rest   *expr.Bound // of the filter
}

// A partitions judges those of a manifest, each once.
type partitions struct {
	*selection
	manifest *manifest
	seen     map[partitionKey]*partition
	key      []byte
}

// of returns a file's partition, or nil if the filter rules that out.
func (ps *partitions) of(file *dataFile) (*partition, error) {
	const mostSeen = 1 << 12
	of := ps.manifest.spec
	ps.key = of.appendPartition(ps.key[:0], file.Partition)
	if p, ok := ps.seen[partitionKey(ps.key)]; ok {
		return p, nil
	}
	values, err := of.valuesOf(file.Partition)
	if err != nil {
		return nil, err
	}
	if ps.seen == nil || len(ps.seen) == mostSeen {
		ps.seen = map[partitionKey]*partition{}
	}
	key := partitionKey(ps.key)
	ps.seen[key] = ps.judge(&partition{spec: of, key: key, values: values})
	return ps.seen[key], nil
}

func (s *selection) judge(p *partition) *partition {
	facts := make([]expr.Facts, len(p.values))
	for i, f := range p.fields {
		facts[i] = binding.FactsOf(p.values[i])
		if !f.isKey() {
			continue
		}
		if p.keys == nil {
			p.keys = map[string]any{}
		}
		p.keys[f.source.name] = p.values[i]
	}
	verdict, rest := binding.GivenKeys(s.Bound, p.keys)
	kept := verdict != expr.Never
	if kept && !s.KeysOnly {
		p.rest, kept = s.filterOf(p.spec).simplify(rest, facts)
	}
	if !kept {
		return nil
	}
	return p
}

// A dataReader makes fragments of the entries of a manifest of data.
type dataReader struct {
	partitions
	file      *dataFile                  // the one in hand
	facts     func(expr.Path) expr.Facts // of that file
	fragments []*fragment.Fragment
	pruned    fragment.PrunedTotals
}

func (s *selection) newDataReader(m *manifest) *dataReader {
	r := &dataReader{partitions: partitions{selection: s, manifest: m}}
	r.facts = func(path expr.Path) expr.Facts {
		for _, f := range s.tested {
			if slices.Equal(f.path, path) {
				return r.file.facts(f)
			}
		}
		return expr.Facts{}
	}
	return r
}

func (r *dataReader) take(e *entry) error {
	r.file = &e.File
	p, err := r.of(r.file)
	if err != nil {
		return err
	}
	kept := p != nil
	if kept && p.rest != nil {
		verdict, _ := p.rest.Simplify(r.facts)
		kept = verdict != expr.Never
	}
	switch {
	case kept && r.inverted:
	case kept:
		return r.keep(e, p)
	case r.inverted:
		return r.keepPruned(p != nil)
	case p == nil:
		r.pruned.ByKeys, r.pruned.Bytes = r.pruned.ByKeys+1, r.pruned.Bytes+r.file.Bytes
	default:
		r.pruned.ByStats, r.pruned.Bytes = r.pruned.ByStats+1, r.pruned.Bytes+r.file.Bytes
	}
	return nil
}

func (r *dataReader) newFragment() (*fragment.Fragment, error) {
	if r.file.Bytes < 0 {
		return nil, corruptf("it gives %.200q the size %d", r.file.Location, r.file.Bytes)
	}
	path, err := r.resolve(strings.Clone(r.file.Location))
	if err != nil {
		return nil, err
	}
	f := r.dataFragment(path, r.file.Bytes, r.file.Rows)
	r.fragments = append(r.fragments, f)
	return f, r.count()
}

func (r *dataReader) keepPruned(byStats bool) error {
	f, err := r.newFragment()
	if err == nil && byStats {
		f.Stats = &fragment.Stats{Rows: max(r.file.Rows, 0)}
	}
	return err
}

func (r *dataReader) keep(e *entry, p *partition) error {
	f, err := r.newFragment()
	if err != nil {
		return err
	}
	if err := r.file.checkReadable(f.Path, "parquet"); err != nil {
		return err
	}
	f.Keys, f.FieldIDs = p.keys, r.fieldIDs
	f.Stats = &fragment.Stats{Rows: max(r.file.Rows, 0), Columns: make([]fragment.ColumnStats, 0, len(r.listed))}
	for _, column := range r.listed {
		if facts := r.file.facts(column); facts != (expr.Facts{}) {
			f.Stats.Columns = append(f.Stats.Columns, fragment.ColumnStats{Path: column.path, Facts: facts})
		}
	}
	if r.deletes == nil {
		return nil
	}
	sequence, err := e.sequence(r.manifest)
	if err != nil {
		return err
	}
	return r.deletes.applyTo(f, r.file, p, sequence)
}
