package temporal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"time"

	"github.com/spf13/afero"

	"github.com/dsscan/dsscan/exec/internal/physical"
	"github.com/dsscan/dsscan/exec/temporal/internal/scratch"
	"github.com/dsscan/dsscan/format"
)

// A loadedJob is what the tasks of one query share on a worker.
type loadedJob struct {
	dir    scratch.Dir
	expiry *time.Timer

	mu       sync.Mutex
	manifest *manifest // nil until it is read
	job      physical.Job
	routes   map[int]*scratch.Routes
}

// jobLife is how long a worker remembers a job after its latest task began.
const jobLife = time.Minute

func (w *taskWorker) load(ctx context.Context, t ticket) (*loadedJob, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	j := w.remember(t)
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.manifest != nil {
		return j, nil
	}
	m := new(manifest)
	_, err := j.dir.Get(ctx, manifestName, m)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; scratch must be one place that every machine sees", err)
	} else if err != nil {
		return nil, err
	}
	j.job = physical.Job{Version: m.JobVersion, Stages: m.Stages}
	if j.job.Functions, err = w.functionsFor(m.Functions); err != nil {
		return nil, err
	}
	if j.job.Datasets, err = m.Cargo.Unpack(j.dir, w.Formats, format.OpenOptions{Threads: w.Threads, TempDir: w.TempDir}); err != nil {
		return nil, err
	}
	j.manifest = m
	return j, nil
}

func (w *taskWorker) remember(t ticket) *loadedJob {
	dir := t.Dir
	w.mu.Lock()
	defer w.mu.Unlock()
	if j := w.jobs[dir]; j != nil {
		j.expiry.Reset(jobLife)
		return j
	}
	j := &loadedJob{
		routes: map[int]*scratch.Routes{},
		expiry: time.AfterFunc(jobLife, func() {
			w.mu.Lock()
			defer w.mu.Unlock()
			delete(w.jobs, dir)
		}),
	}
	j.dir = scratch.Dir{Path: dir, Find: func(path string) (afero.Fs, error) { return w.find(j, t, path) }}
	w.jobs[dir] = j
	return j
}

func (j *loadedJob) routesOf(ctx context.Context, stage int) (*scratch.Routes, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.routes[stage] == nil {
		routes := new(scratch.Routes)
		if _, err := j.dir.Get(ctx, routesName(stage), routes); err != nil {
			return nil, err
		}
		j.routes[stage] = routes
	}
	return j.routes[stage], nil
}
