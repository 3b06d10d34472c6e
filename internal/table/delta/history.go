package delta

import (
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/dsscan/dsscan/internal/jsondoc"
	"github.com/dsscan/dsscan/internal/table"
)

// A clock gives the times of commits: those of their files, until the table began to record them.
type clock struct {
	log          *logDir
	recordedFrom int64           // the first version with an in-commit timestamp
	modified     map[int64]int64 // of the earlier ones, in milliseconds
}

func (l *logDir) newClock(ctx context.Context, s *state) (c *clock, err error) {
	c = &clock{log: l, recordedFrom: math.MaxInt64, modified: map[int64]int64{}}
	settings := s.metadata.Configuration
	if slices.Contains(s.protocol.WriterFeatures, "inCommitTimestamp") && strings.EqualFold(settings["delta.enableInCommitTimestamps"], "true") {
		c.recordedFrom, _ = strconv.ParseInt(settings["delta.inCommitTimestampEnablementVersion"], 10, 64) // none means from the start
	}
	earlier := l.commitsBetween(0, c.recordedFrom-1)
	if len(earlier) == 0 {
		return c, nil
	}
	entries, err := l.root.Store.List(ctx, l.path)
	byName := map[string]int64{}
	for _, entry := range entries {
		byName[entry.Name] = time.Unix(0, entry.Pin().Modified).UnixMilli()
	}
	last := int64(math.MinInt64)
	for _, commit := range earlier {
		last = max(last+1, byName[filepath.Base(commit.path)]) // as in Spark, a later commit has a later time
		c.modified[commit.version] = last
	}
	return c, err
}

// describe reads a commit's own account of itself.
func (c *clock) describe(ctx context.Context, file logFile) (table.Commit, error) {
	opened, err := c.log.openJSON(ctx, []logFile{file})
	if err != nil {
		return table.Commit{}, err
	}
	var h header
	for _, piece := range cutJSON(opened) {
		if err := piece.readHeader(ctx, &h, "commitInfo"); err != nil {
			return table.Commit{}, err
		} else if h.commit != nil {
			break
		}
	}
	var info commitInfo
	if h.commit != nil {
		info = *h.commit
	}
	millis := c.modified[file.version]
	if file.version >= c.recordedFrom {
		if millis, err = strconv.ParseInt(string(info.InCommitTimestamp), 10, 64); err != nil {
			return table.Commit{}, table.Corruptf(file.path, "it has no inCommitTimestamp")
		}
	}
	return table.Commit{Version: file.version, Time: time.UnixMilli(millis).UTC(), Operation: jsondoc.Text(string(info.Operation))}, nil
}

func (c *clock) timeOf(ctx context.Context, file logFile) (time.Time, error) {
	if file.version < c.recordedFrom {
		return time.UnixMilli(c.modified[file.version]).UTC(), nil
	}
	commit, err := c.describe(ctx, file)
	return commit.Time, err
}

// versionAsOf returns the latest version that was committed by a time.
func (l *logDir) versionAsOf(ctx context.Context, latest *state, asOf time.Time) (int64, error) {
	c, err := l.newClock(ctx, latest)
	if err != nil {
		return 0, err
	}
	// The two kinds of time need not agree, as in a copy of a table. Those that are recorded come first.
	commits := l.commitsBetween(l.earliest(), l.latest)
	split := sort.Search(len(commits), func(i int) bool { return commits[i].version >= c.recordedFrom })
	for _, files := range [][]logFile{commits[split:], commits[:split]} {
		later := sort.Search(len(files), func(i int) bool {
			at, fault := c.timeOf(ctx, files[i])
			if fault != nil {
				err = fault
			}
			return at.After(asOf)
		})
		if err != nil {
			return 0, err
		} else if later > 0 {
			return files[later-1].version, nil
		}
	}
	known := "its log has no commit to tell the time by"
	if len(commits) > 0 {
		first, err := c.timeOf(ctx, commits[0])
		if err != nil {
			return 0, err
		}
		known = fmt.Sprintf("the earliest in its log, %d, is of %s", commits[0].version, first.Format(time.RFC3339Nano))
		if split > 0 {
			known += " (the time of its file, which a copy of the table changes)"
		}
	}
	return 0, fmt.Errorf("%s: %w as of %s; %s", l.root.Path, table.ErrNoVersion, asOf.UTC().Format(time.RFC3339Nano), known)
}

// History implements [table.Table].
func (t *Table) History(ctx context.Context) ([]table.Commit, error) {
	c, err := t.log.newClock(ctx, t.state)
	if err != nil {
		return nil, err
	}
	files := t.log.commitsBetween(0, t.state.version)
	history := make([]table.Commit, len(files))
	err = t.log.each(ctx, len(files), func(ctx context.Context, i int) (err error) {
		history[i], err = c.describe(ctx, files[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return history, nil
}
