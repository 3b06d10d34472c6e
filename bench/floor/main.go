// Command floor prints the milliseconds that it takes just to read and decompress the pages that
// a scan needs, on all cores. No reader that uses these codecs can answer sooner.
//
//	floor DATASET FILTER COLUMNS
//
// It runs the scan once to learn which pages those are.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	complete "github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/dsscan/dsscan/internal/kernel"
	"github.com/dsscan/dsscan/internal/zstd"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: floor DATASET FILTER COLUMNS")
	}
	batches, err := neededPages(context.Background(), os.Args[1], os.Args[2], os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	workers := make([]worker, runtime.GOMAXPROCS(0))
	times := make([]time.Duration, 5)
	for i := range times {
		start := time.Now()
		if err := replay(workers, batches); err != nil {
			log.Fatal(err)
		}
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	fmt.Printf("%.1f\n", times[len(times)/2].Seconds()*1000)
}

func replay(workers []worker, batches []pageBatch) error {
	var next atomic.Int64
	var group errgroup.Group
	for w := range workers {
		group.Go(func() error {
			for i := next.Add(1); int(i) <= len(batches); i = next.Add(1) {
				if err := workers[w].read(batches[i-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

type worker struct {
	stored, inflated []byte
	zstd             *complete.Decoder
}

func (w *worker) read(batch pageBatch) error {
	file, err := os.Open(batch.path)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, p := range batch.pages {
		w.stored = slices.Grow(w.stored[:0], p.size)[:p.size]
		w.inflated = slices.Grow(w.inflated[:0], p.inflated+kernel.Slack)[:p.inflated]
		if _, err := file.ReadAt(w.stored, p.offset); err != nil {
			return err
		}
		if err := w.inflate(p.codec); err != nil {
			return fmt.Errorf("%s, byte %d: %w", batch.path, p.offset, err)
		}
	}
	return nil
}

func (w *worker) inflate(codec format.CompressionCodec) (err error) {
	switch {
	case codec == format.Uncompressed || len(w.inflated) == 0:
	case codec == format.Snappy:
		lengthBytes := 1 + slices.IndexFunc(w.stored, func(b byte) bool { return b < 0x80 })
		if !kernel.Unsnappy(w.inflated, w.stored[lengthBytes:]) {
			return fmt.Errorf("not Snappy data")
		}
	case codec == format.Zstd && zstd.Decode(w.inflated, w.stored):
	case codec == format.Zstd:
		if w.zstd == nil {
			if w.zstd, err = complete.NewReader(nil, complete.WithDecoderConcurrency(1)); err != nil {
				return err
			}
		}
		_, err = w.zstd.DecodeAll(w.stored, w.inflated[:0])
	default:
		return fmt.Errorf("no floor for codec %v", codec)
	}
	return err
}
