// Service stores JSON events in a dataset, answers questions about them, and compacts in the background.
//
//	go run ./docs/service -dir events &
//	curl localhost:8080/events -d '[{"id": 1, "kind": "sale", "value": 250, "at": "2026-03-01T09:30:00Z"}]'
//	curl localhost:8080/events/1
//	curl localhost:8080/kinds/sale
//	curl localhost:8080/totals
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

// An Event is a row. Its day is the partition key.
type Event struct {
	ID    int64     `json:"id" parquet:"id"`
	Kind  string    `json:"kind" parquet:"kind"`
	Value int64     `json:"value" parquet:"value"`
	At    time.Time `json:"at" parquet:"at,timestamp(microsecond)"`
	Day   string    `json:"-" parquet:"day"`
}

// A Total sums up the events of one kind.
type Total struct {
	Kind   string `json:"kind"`
	Events int64  `json:"events"`
	Value  int64  `json:"value"`
}

func main() {
	addr := flag.String("addr", "127.0.0.1:8080", "where to listen")
	dir := flag.String("dir", "events", "the dataset")
	every := flag.Duration("compact-every", time.Minute, "the pause between compactions")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", *addr)
	if err == nil {
		err = serve(ctx, listener, *dir, *every)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// A service is what all requests share.
type service struct {
	appender *hive.Appender
	events   exec.Plan
}

// serve returns once ctx has ended, the requests in hand are answered, and their rows are on disk.
func serve(ctx context.Context, listener net.Listener, dir string, compactEvery time.Duration) (err error) {
	// An append of no rows makes the dataset, or else checks that an Event fits it.
	options := hive.WriteOptions{Mode: hive.Append, PartitionBy: []string{"day"}}
	if _, err := hive.WriteRows(ctx, dir, []Event{}, &options); err != nil {
		return err
	}
	ds, err := hive.Open(ctx, dir, nil)
	if err != nil {
		return err
	}
	appender, err := hive.NewAppender(ctx, dir, &hive.AppenderOptions{WriteOptions: options})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, appender.Close()) }()
	s := service{appender, exec.NewRunner(&exec.Options{MemoryLimit: 256 << 20}).From(ds)}

	mux := http.NewServeMux()
	mux.HandleFunc("POST /events", s.ingest)
	mux.HandleFunc("GET /events/{id}", s.lookUp)
	mux.HandleFunc("GET /kinds/{kind}", s.export)
	mux.HandleFunc("GET /totals", s.totals)
	server := &http.Server{Handler: http.MaxBytesHandler(mux, 8<<20), ReadTimeout: time.Minute}

	ctx, stop := context.WithCancel(ctx)
	var background sync.WaitGroup
	var stopped error
	background.Go(func() { compact(ctx, dir, compactEvery) })
	background.Go(func() { stopped = server.Serve(listener); stop() })
	<-ctx.Done()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	err = errors.Join(server.Shutdown(grace), server.Close())
	background.Wait()
	if !errors.Is(stopped, http.ErrServerClosed) {
		return stopped
	}
	return err
}

// compact merges the small files that commits leave.
func compact(ctx context.Context, dir string, every time.Duration) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(every):
			if _, err := exec.Compact(ctx, dir, nil); err != nil && ctx.Err() == nil {
				log.Print("compacting: ", err)
			}
		}
	}
}

// ingest succeeds once the events are on disk. Requests that arrive during one commit share the next.
// The events of a request that fails in its commit, or is cancelled, may still be stored.
func (s service) ingest(w http.ResponseWriter, r *http.Request) {
	var events []Event
	if err := json.NewDecoder(r.Body).Decode(&events); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	for i, e := range events {
		events[i].Day = e.At.UTC().Format(time.DateOnly)
	}
	err := s.appender.Add(r.Context(), events)
	if err == nil {
		_, err = s.appender.Commit(r.Context())
	}
	answer(w, r, map[string]int{"stored": len(events)}, err)
}

// lookUp answers with the events that have an id.
func (s service) lookUp(w http.ResponseWriter, r *http.Request) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	if err != nil {
		http.Error(w, "an id is a whole number", http.StatusBadRequest)
		return
	}
	found, err := exec.Collect[Event](r.Context(), s.events.Filter(expr.Col("id").Eq(id)))
	if err == nil && len(found) == 0 {
		http.NotFound(w, r)
		return
	}
	answer(w, r, found, err)
}

func (s service) totals(w http.ResponseWriter, r *http.Request) {
	plan := s.events.GroupBy("kind").Agg(expr.Count().As("events"), expr.Sum("value").As("value"))
	totals, err := exec.Collect[Total](r.Context(), plan.Sort(exec.Asc("kind")))
	answer(w, r, append([]Total{}, totals...), err)
}

// export streams the events of a kind, one to a line, however many they are.
func (s service) export(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/jsonl")
	lines := json.NewEncoder(w)
	for event, err := range exec.Rows[Event](r.Context(), s.events.Filter(expr.Col("kind").Eq(r.PathValue("kind")))) {
		if err != nil {
			report(r, err)
			panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
		}
		if lines.Encode(event) != nil {
			return // the client has gone, and leaving the loop stops the scan
		}
	}
}

func answer(w http.ResponseWriter, r *http.Request, value any, err error) {
	if err != nil {
		report(r, err)
		http.Error(w, "the request failed", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(value) // it fails only if the client has gone
}

func report(r *http.Request, err error) {
	if !errors.Is(err, r.Context().Err()) {
		log.Printf("%s %q: %v", r.Method, r.URL.Path, err)
	}
}
