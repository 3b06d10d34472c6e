// Command lookups measures warm lookups of one row a second, in dsscan and in DuckDB with its caches on,
// over the same files and in one process. It fails if an answer is wrong, or dsscan is not five times as fast.
//
// It needs cgo, and so is a module of its own:
//
//	go -C bench/lookups run .
package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	_ "github.com/duckdb/duckdb-go/v2"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/hive"
)

const (
	wantedRatio = 5
	filesPerDay = 10
	rounds      = 3
)

var (
	files    = flag.Int64("files", 500, "the number of files")
	fileRows = flag.Int64("rows", 10_000, "the rows in each")
	duration = flag.Duration("time", 2*time.Second, "how long each round of each engine lasts")
)

type event struct {
	ID     int64   `parquet:"id"`
	Day    int64   `parquet:"day"`
	User   string  `parquet:"user_name"`
	Amount float64 `parquet:"amount"`
}

func eventOf(id int64) event {
	mixed := uint64(id) * 0x9e3779b97f4a7c15 >> 32
	return event{id, id / *fileRows / filesPerDay, fmt.Sprint("user-", mixed%50_000), float64(mixed%100_000) / 100}
}

// An engine finds the events that have an id.
type engine struct {
	name string
	find func(id int64) ([]event, error)
}

func main() {
	flag.Parse()
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	temp, err := os.MkdirTemp("", "lookups")
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	dir := filepath.Join(temp, "events")
	if err := write(ctx, dir); err != nil {
		return err
	}
	ours, err := openOurs(ctx, dir)
	if err != nil {
		return err
	}
	theirs, err := openDuckDB(ctx, dir)
	if err != nil {
		return err
	}
	fmt.Printf("%d files of %d rows; lookups a second, the median of %d rounds\n", *files, *fileRows, rounds)
	for _, clients := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		rates, err := compare([]engine{ours, theirs}, clients)
		if err != nil {
			return err
		}
		ratio := rates[0] / rates[1]
		fmt.Printf("%2d at once: %s %.0f, %s %.0f: %.1f times\n", clients, ours.name, rates[0], theirs.name, rates[1], ratio)
		if ratio < wantedRatio {
			return fmt.Errorf("dsscan must be %d times as fast", wantedRatio)
		}
	}
	return nil
}

func write(ctx context.Context, dir string) error {
	events := func(yield func(event, error) bool) {
		for id := range *files * *fileRows {
			if !yield(eventOf(id), nil) {
				return
			}
		}
	}
	_, err := hive.WriteSeq(ctx, dir, events, &hive.WriteOptions{PartitionBy: []string{"day"}, FileRows: *fileRows})
	return err
}

func openOurs(ctx context.Context, dir string) (engine, error) {
	ds, err := hive.Open(ctx, dir, nil)
	if err != nil {
		return engine{}, err
	}
	all := exec.From(ds)
	return engine{"dsscan", func(id int64) ([]event, error) {
		return exec.Collect[event](ctx, all.Filter(expr.Col("id").Eq(id)))
	}}, nil
}

// openDuckDB turns on its caches of footers and of files' bytes, and prepares the statement.
func openDuckDB(ctx context.Context, dir string) (engine, error) {
	db, err := sql.Open("duckdb", "?autoinstall_known_extensions=false")
	if err != nil {
		return engine{}, err
	}
	db.SetMaxIdleConns(runtime.GOMAXPROCS(0))
	var version string
	_, err = db.ExecContext(ctx, "SET GLOBAL parquet_metadata_cache = true; SET GLOBAL enable_external_file_cache = true")
	if err = errors.Join(err, db.QueryRowContext(ctx, "SELECT version()").Scan(&version)); err != nil {
		return engine{}, err
	}
	glob := strings.ReplaceAll(filepath.Join(dir, "*", "*.parquet"), "'", "''")
	statement, err := db.PrepareContext(ctx, "SELECT id, day, user_name, amount FROM read_parquet('"+glob+"', hive_partitioning = true) WHERE id = ?")
	return engine{"DuckDB " + version, func(id int64) (found []event, err error) {
		rows, err := statement.QueryContext(ctx, id)
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var e event
			if err := rows.Scan(&e.ID, &e.Day, &e.User, &e.Amount); err != nil {
				return nil, err
			}
			found = append(found, e)
		}
		return found, rows.Err()
	}}, err
}

// compare runs the engines in turn, so that both meet the same load. The first round only warms them.
func compare(engines []engine, clients int) (medians []float64, err error) {
	rates := make([][]float64, len(engines))
	for round := range 1 + rounds {
		for i, e := range engines {
			rate, err := measure(e, clients, round)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
			if round > 0 {
				rates[i] = append(rates[i], rate)
			}
		}
	}
	for _, own := range rates {
		slices.Sort(own)
		medians = append(medians, own[rounds/2])
	}
	return medians, nil
}

// measure returns the lookups a second, and checks every answer.
func measure(e engine, clients, round int) (float64, error) {
	counts, faults := make([]int, clients), make([]error, clients)
	var all sync.WaitGroup
	start := time.Now()
	for client := range clients {
		all.Go(func() {
			r := rand.New(rand.NewPCG(uint64(round), uint64(client)))
			for ; faults[client] == nil && time.Since(start) < *duration; counts[client]++ {
				id := r.Int64N(*files * *fileRows)
				found, err := e.find(id)
				if err == nil && !slices.Equal(found, []event{eventOf(id)}) {
					err = fmt.Errorf("got %v, want %v", found, eventOf(id))
				}
				faults[client] = err
			}
		})
	}
	all.Wait()
	total := 0
	for _, count := range counts {
		total += count
	}
	return float64(total) / time.Since(start).Seconds(), errors.Join(faults...)
}
