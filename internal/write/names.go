package write

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/dataset"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// partitionNames turns the path that a new dataset would give a partition into the one that it has,
// or should have, in a dataset that spells its keys otherwise.
type partitionNames struct {
	keys      []arrow.Field
	spellings []segment.Spelling // by key
	known     map[string]string  // partitions and the directories above them
	single    map[string]string  // names at any level
}

// index matches leaves to partitions by their keys' values, since other writers spell them otherwise.
func (t *destination) index(keys []arrow.Field) error {
	t.partitions = map[string][]*directory{}
	t.names = &partitionNames{keys, make([]segment.Spelling, len(keys)), map[string]string{".": "."}, nil}
	if t.placeholder {
		return nil
	}
	for _, d := range t.leaves {
		have, names := d.segments(), strings.Split(d.below, string(filepath.Separator))
		path, inOrder := ".", len(have) == depthOf(d.below)
		for level, key := range keys {
			i := segment.Index(have, key.Name)
			if i < 0 {
				return fmt.Errorf("%w: %s lacks the key %q", ErrMismatch, d.below, key.Name)
			}
			name, err := usualName(key, have[i])
			if err != nil {
				return fmt.Errorf("%w: their key %q is %s, and %s is not", ErrMismatch, key.Name, cell.TypeName(key.Type), d.below)
			}
			path, inOrder = filepath.Join(path, name), inOrder && i == level
			if !inOrder {
				continue
			}
			t.names.spellings[level].Learn(names[level], key.Type)
			if actual := filepath.Join(names[:level+1]...); t.names.known[path] == "" || actual == path {
				t.names.known[path] = actual
			}
		}
		if len(have) != len(keys) {
			return fmt.Errorf("%w: %s has more keys than they do", ErrMismatch, d.below)
		}
		t.partitions[path] = append(t.partitions[path], d)
	}
	segment.Share(t.names.spellings)
	return nil
}

// keepSpelling has a rewrite name its partitions as the dataset does, for each key whose type those names spell.
func (t *destination) keepSpelling(keys []arrow.Field) {
	t.names = &partitionNames{keys, make([]segment.Spelling, len(keys)), map[string]string{".": "."}, map[string]string{}}
	seen, learnt := t.seenKeys(), map[string]bool{}
	for _, d := range t.leaves {
		for name := range strings.SplitSeq(d.below, string(filepath.Separator)) {
			have, isKey := segment.Parse(name)
			level := dataset.FieldNamed(keys, have.Key)
			if !isKey || level < 0 || learnt[name] || !seen[have.Key].Spell(keys[level].Type) {
				continue
			}
			learnt[name] = true
			if usual, err := usualName(keys[level], have); err == nil {
				t.names.single[usual] = name
				t.names.spellings[level].Learn(name, keys[level].Type)
			}
		}
	}
	segment.Share(t.names.spellings)
}

// usualName returns the name that a new dataset would have for the same value.
func usualName(key arrow.Field, have segment.Segment) (string, error) {
	value, err := segment.Value(have, key.Type)
	if err != nil || value == nil {
		return segment.Format(key.Name, have.Value, have.Null), err
	}
	arr := column.FromValues(memory.DefaultAllocator, key.Type, []any{value})
	defer arr.Release()
	return segment.Format(key.Name, segment.Text(key, arr, 0), false), nil
}

// of may be called on nil, for a dataset that has no names to follow.
func (n *partitionNames) of(usual string) string {
	if n == nil {
		return usual
	}
	if n.known[usual] == "" {
		level := depthOf(usual) - 1
		name := n.single[filepath.Base(usual)]
		if name == "" {
			name = n.spellings[level].Respell(filepath.Base(usual), n.keys[level].Type)
		}
		n.known[usual] = filepath.Join(n.of(filepath.Dir(usual)), name)
	}
	return n.known[usual]
}

// checkInferredKeys fails if a new name would change the type that readers infer for the names that stay.
func (t *destination) checkInferredKeys(layout *columnLayout, added, kept []*directory) error {
	if len(kept) == 0 || len(layout.recorded) == len(layout.keys) {
		return nil
	}
	seen := t.seenKeys()
	before := map[string]arrow.DataType{}
	for name, of := range seen {
		if of.HasValues() && dataset.TypeIn(layout.recorded, name) == nil {
			before[name] = of.Inferred()
		}
	}
	for _, d := range added {
		seen.Add(d.segments())
		for name, was := range before {
			// Digits with a zero before them are text that still compares as a number.
			if of := seen[name]; !of.AreDigits() && !arrow.TypeEqual(was, of.Inferred()) {
				return fmt.Errorf("%s: %w: its key %q is %s, and %s is not", t.root, ErrMismatch, name, cell.TypeName(was), d.below)
			}
		}
	}
	return nil
}
