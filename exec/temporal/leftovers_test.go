package temporal

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
)

func TestLeftoversOfKilledQueriesAreRemoved(t *testing.T) {
	c := newTestCluster(t, WorkerOptions{})
	const old, recent = 25 * time.Hour, 23 * time.Hour
	var kept []string
	for _, dir := range []struct {
		name  string
		files map[string]time.Duration
		stays bool
	}{
		{scratch.NewName(), map[string]time.Duration{"lease": old, "0-0-try1": 0}, false},
		{scratch.NewName(), map[string]time.Duration{"lease": recent, "job": old}, true},
		{scratch.NewName(), map[string]time.Duration{"0-0-try1": old}, false},
		{scratch.NewName(), map[string]time.Duration{"0-0-try1": old, "0-1-try1": recent}, true},
		{scratch.NewName(), nil, false},
		{"dsscan-notes", map[string]time.Duration{"lease": old}, true},
	} {
		path := filepath.Join(c.opts.Scratch, dir.name)
		check(t, os.MkdirAll(path, 0o777))
		for name, age := range dir.files {
			check(t, os.WriteFile(filepath.Join(path, name), nil, 0o666))
			check(t, os.Chtimes(filepath.Join(path, name), time.Time{}, time.Now().Add(-age)))
		}
		check(t, os.Chtimes(path, time.Time{}, time.Now().Add(-old)))
		if dir.stays {
			kept = append(kept, dir.name)
		}
	}
	justMade := scratch.NewName()
	check(t, os.Mkdir(filepath.Join(c.opts.Scratch, justMade), 0o777))
	kept = append(kept, justMade)

	c.agree(c.open(c.store("in", numbers(10)), 1))
	var left []string
	for _, entry := range must(os.ReadDir(c.opts.Scratch)) {
		left = append(left, entry.Name())
	}
	slices.Sort(kept)
	if !slices.Equal(left, kept) {
		t.Errorf("%q are left, want %q", left, kept)
	}
	check(t, os.RemoveAll(c.opts.Scratch))
}
