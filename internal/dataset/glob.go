package dataset

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/internal/pipeline"
	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/paths"
)

// anyDepth, as a whole name in a pattern, matches any number of directories.
const anyDepth = "**"

func hasWildcard(path string) bool { return strings.ContainsAny(path, "*?[") }

// splitGlob returns the directory before the first wildcard, and the names from there on.
// A directory that exists is no pattern, whatever its name holds.
func (d *Dataset) splitGlob(ctx context.Context, glob string) (dir string, pattern []string, err error) {
	exists := func(dir string) bool {
		entry, err := d.fs.Stat(ctx, dir)
		return err == nil && entry.Kind == store.Directory
	}
	for dir = glob; hasWildcard(dir) && (dir == glob || !exists(dir)); dir = paths.Dir(dir) {
		name := filepath.Base(dir)
		if _, err := matchName(name, ""); err != nil {
			return "", nil, err
		}
		pattern = append(pattern, name)
	}
	slices.Reverse(pattern)
	if pattern[len(pattern)-1] == anyDepth {
		pattern = append(pattern, "*")
	}
	return dir, pattern, nil
}

// matchName takes a shell's patterns, and a name that only looks like one, such as data[1].
func matchName(pattern, name string) (bool, error) {
	matched, err := filepath.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return matched || pattern == name, err
}

// glob finds the matches of a pattern below dir, a level at a time.
func (d *Dataset) glob(ctx context.Context, dir string, pattern []string) ([]match, error) {
	level := []globStep{{dir: dir}}
	seen := map[globStep]bool{} // two ** can reach one place in many ways
	var matches []match
	for len(level) > 0 {
		listings := make([][]store.Entry, len(level))
		err := pipeline.Each(ctx, d.fs.Requests(d.opts.Threads), len(level), func(ctx context.Context, _, i int) (err error) {
			listings[i], err = d.entries(ctx, level[i].dir)
			return err
		})
		if err != nil {
			return nil, err
		}
		var next []globStep
		for i, step := range level {
			for _, entry := range listings[i] {
				path := store.Join(step.dir, entry.Name)
				for _, matched := range advance(pattern, step.matched, entry) {
					if to := (globStep{path, matched}); !seen[to] {
						seen[to] = true
						if entry.Link {
							if err := d.refuseTableAbove(ctx, path); err != nil {
								return nil, err
							}
						}
						if matched == len(pattern) {
							matches = append(matches, match{path, entry})
						} else {
							next = append(next, to)
						}
					}
				}
			}
		}
		level = next
	}
	slices.SortFunc(matches, func(a, b match) int { return CompareNames(a.path, b.path) })
	return outermost(matches), nil
}

// A globStep is a directory, and how many names of the pattern its path has used up.
type globStep struct {
	dir     string
	matched int
}

// advance returns the places in the pattern that an entry leads to.
func advance(pattern []string, at int, entry store.Entry) []int {
	name, isDir := pattern[at], entry.Kind == store.Directory
	if name == anyDepth {
		places := advance(pattern, at+1, entry)
		if isDir && !entry.Link && !IsHidden(entry) {
			places = append(places, at)
		}
		return places
	}
	if ok, _ := matchName(name, entry.Name); !ok || IsHidden(entry) && name[0] != entry.Name[0] {
		return nil
	}
	if at < len(pattern)-1 && !isDir {
		return nil
	}
	return []int{at + 1}
}

// outermost drops the matches that lie inside a matched directory, whose listing will find them.
func outermost(matches []match) []match {
	dirs := map[string]bool{}
	for _, m := range matches {
		if m.Kind == store.Directory {
			dirs[m.path] = true
		}
	}
	return slices.DeleteFunc(matches, func(m match) bool {
		for path := m.path; len(dirs) > 0 && path != paths.Dir(path); {
			path = paths.Dir(path)
			if dirs[path] {
				return true
			}
		}
		return false
	})
}
