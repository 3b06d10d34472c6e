package jsondoc

import "strings"

// A Finder follows paths. It reuses its memory, so a result lasts until the next call of the same
// method. The zero value is ready.
type Finder struct {
	paths, members scanner
	parents        []string
}

// Find checks the whole document, and returns the text of each value at the path.
func (f *Finder) Find(doc string, path Path) ([]string, error) {
	s := &f.paths
	s.picked = s.picked[:0]
	if len(path.steps) == 0 {
		s.picked = append(s.picked, strings.Trim(doc, " \n\r\t"))
		return s.picked, s.document(doc, nil)
	}
	// The first step checks the document on its way, and the others read only what it picked.
	err := s.take(doc, &path.steps[0])
	for i := 1; i < len(path.steps) && err == nil; i++ {
		f.parents, s.picked = s.picked, f.parents[:0]
		for _, parent := range f.parents {
			_ = s.take(parent, &path.steps[i]) // it has been checked
		}
	}
	return s.picked, err
}

// take adds what a step picks from a value.
func (s *scanner) take(value string, pick *step) error {
	if pick.takes&itself != 0 {
		s.picked = append(s.picked, value)
	}
	first := len(s.picked)
	if err := s.document(value, pick); err != nil {
		return err
	}
	switch {
	case pick.takes&descendants != 0: // level by level, as in DuckDB
		for i := first; i < len(s.picked); i++ {
			s.value(s.picked[i], 0, 0, pick)
		}
	case pick.index < 0: // all the items were picked
		items := s.picked[first:]
		s.picked = s.picked[:first]
		if len(items) >= -pick.index {
			s.picked = append(s.picked, items[len(items)+pick.index])
		}
	}
	return nil
}

// Keys returns those of a checked value, as JSON strings. Only an object has any.
func (f *Finder) Keys(value string) []string { return f.pick(value, allKeys) }

// Items returns those of a checked value. Only an array has any.
func (f *Finder) Items(value string) []string { return f.pick(value, allItems) }

func (f *Finder) pick(value string, which members) []string {
	s := &f.members
	s.picked, s.keys = s.picked[:0], which == allKeys
	s.value(value, 0, 0, &step{takes: which})
	return s.picked
}
