package iceberg

import (
	"math"
	"slices"

	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/expr/binding"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

// A partitionFilter judges the partitions of one spec by the facts of their fields, which are of the transforms' results.
type partitionFilter struct {
	*spec
	filter  *expr.Bound
	buckets bucketTest
}

func newPartitionFilter(s *spec, filter *expr.Bound) *partitionFilter {
	p := &partitionFilter{spec: s, filter: filter}
	if filter != nil && slices.ContainsFunc(s.fields, func(f partitionField) bool { return f.kind == bucket }) {
		p.buckets = s.bucketTest(filter)
	}
	return p
}

// simplify returns what is left of the filter, and whether any row may match.
func (p *partitionFilter) simplify(rest *expr.Bound, fields []expr.Facts) (*expr.Bound, bool) {
	if p.buckets != nil && !p.buckets(fields) {
		return nil, false
	}
	for i, f := range p.fields {
		if rest == nil || !f.current || f.kind == void || f.kind == unknownTransform {
			continue
		}
		facts := fields[i]
		facts.Min, facts.Max = f.invert(facts.Min, facts.Max)
		facts.Exact = false
		verdict, left := rest.Simplify(func(path expr.Path) expr.Facts {
			if slices.Equal(path, f.source.path) {
				return facts
			}
			return expr.Facts{}
		})
		if verdict == expr.Never {
			return nil, false
		}
		rest = nil
		if verdict == expr.Maybe {
			rest = left
		}
	}
	return rest, true
}

// keepsManifest judges by the ranges in a manifest list.
func (p *partitionFilter) keepsManifest(m *manifest) bool {
	if p.filter == nil || len(m.Partitions) != len(p.fields) {
		return true
	}
	fields := make([]expr.Facts, len(p.fields))
	for i, summary := range m.Partitions {
		f := p.fields[i]
		// Missing bounds should mean that all are null or NaN, but nothing is lost by doubting that.
		fields[i] = expr.Facts{NoNulls: !summary.HasNull, NoNaN: summary.HasNaN != nil && !*summary.HasNaN}
		if summary.Lower != nil && summary.Upper != nil && (f.kind != identity || f.source.hasOrder()) {
			fields[i].Min, fields[i].Max = withoutNaN(decodeValue(*summary.Lower, f.result), decodeValue(*summary.Upper, f.result))
		}
	}
	_, kept := p.simplify(p.filter, fields)
	return kept
}

// A bucketTest reports whether a row in some buckets may match. Nil is one that any may.
type bucketTest func(fields []expr.Facts) bool

// bucketTest hashes the values that a filter asks for, since a bucket gives no bounds.
func (s *spec) bucketTest(filter *expr.Bound) bucketTest {
	var tests []bucketTest
	if terms := binding.Disjuncts(filter); len(terms) > 1 {
		for _, term := range terms {
			test := s.bucketTest(term)
			if test == nil {
				return nil
			}
			tests = append(tests, test)
		}
		return func(fields []expr.Facts) bool {
			return slices.ContainsFunc(tests, func(test bucketTest) bool { return test(fields) })
		}
	}
	if terms := binding.Conjuncts(filter); len(terms) > 1 {
		for _, term := range terms {
			tests = append(tests, s.bucketTest(term))
		}
	} else if path, values, ok := binding.Candidates(filter); ok {
		for i, f := range s.fields {
			if f.kind == bucket && f.current && slices.Equal(f.source.path, path) {
				tests = append(tests, inBucketsOf(values, f.transform, i))
			}
		}
	}
	tests = slices.DeleteFunc(tests, func(test bucketTest) bool { return test == nil })
	if len(tests) == 0 {
		return nil
	}
	return func(fields []expr.Facts) bool {
		return !slices.ContainsFunc(tests, func(test bucketTest) bool { return !test(fields) })
	}
}

func inBucketsOf(values []any, t transform, field int) bucketTest {
	buckets := make([]int64, len(values))
	for i, value := range values {
		buckets[i] = t.bucketOf(value)
	}
	slices.Sort(buckets)
	return func(fields []expr.Facts) bool {
		lo, hasLo := fields[field].Min.(int64)
		hi, hasHi := fields[field].Max.(int64)
		i, _ := slices.BinarySearch(buckets, lo)
		return !hasLo || !hasHi || i < len(buckets) && buckets[i] <= hi
	}
}

// hasOrder reports whether writers order a flat field's values as we do. Java's takes a UUID's halves to have signs.
func (f *field) hasOrder() bool {
	return !cell.IsUUID(f.arrow) && foreign.AnnotationOf(f.arrow).IsOrdered()
}

// withoutNaN gives neither bound if one is NaN, as an old writer's may be, since that spoils the other.
func withoutNaN(lo, hi any) (any, any) {
	if isNaN(lo) || isNaN(hi) {
		return nil, nil
	}
	return lo, hi
}

func isNaN(value any) bool {
	f, ok := value.(float64)
	return ok && math.IsNaN(f)
}

// A measuredField is a flat field whose metrics are wanted.
type measuredField struct {
	*field
	ordered bool
}

func measured(f *field) measuredField { return measuredField{f, f.hasOrder()} }

// facts returns what a file's metrics prove of a field.
func (d *dataFile) facts(f measuredField) (facts expr.Facts) {
	if nulls, ok := metricOf(d.Nulls, f.id); ok {
		// Some writers do not count the rows in which an enclosing struct is null.
		facts.NoNulls, facts.AllNull = nulls == 0 && f.parent == nil, nulls == d.Rows && nulls > 0
	}
	if nans, ok := metricOf(d.NaNs, f.id); ok {
		facts.NoNaN = nans == 0
	}
	lower, hasLower := metricOf(d.Lower, f.id)
	upper, hasUpper := metricOf(d.Upper, f.id)
	if f.ordered && hasLower {
		facts.Min = decodeValue(lower, f.arrow.Type)
	}
	if f.ordered && hasUpper {
		facts.Max = decodeValue(upper, f.arrow.Type)
	}
	facts.Min, facts.Max = withoutNaN(facts.Min, facts.Max)
	return facts
}

func metricOf[T any](metrics []metric[T], id int32) (value T, ok bool) {
	if i := int(id) - 1; i >= 0 && i < len(metrics) && metrics[i].Key == id { // where it mostly is
		return metrics[i].Value, true
	}
	for i := range metrics {
		if metrics[i].Key == id {
			return metrics[i].Value, true
		}
	}
	return value, false
}
