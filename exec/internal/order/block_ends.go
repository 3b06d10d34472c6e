package order

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/internal/keys"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/spill"
)

// headBytes is how much of a key stays in memory. It is a whole number of lanes.
const headBytes = 128

// A blockEnd is the first or the last row of a block.
type blockEnd struct {
	side  *Side
	block spill.Ref
	row   int64
	head  []byte // of its key
	// rank compares as the keys do, among the ends that were last ranked together.
	rank int
}

func (s *Side) newBlock(ref spill.Ref, batch arrow.RecordBatch) Block {
	set := keys.Of(batch, s.Keys)
	end := func(row int64) *blockEnd {
		return &blockEnd{side: s, block: ref, row: row, head: set.AppendHead(nil, uint64(row), headBytes)}
	}
	b := Block{Ref: ref, first: end(0)}
	b.last = b.first
	if ref.Rows > 1 {
		b.last = end(ref.Rows - 1)
	}
	return b
}

// appendKey appends the whole key, as keys.Set.Append does.
func (e *blockEnd) appendKey(dst []byte) ([]byte, error) {
	if len(e.head) < headBytes {
		return append(dst, e.head...), nil
	}
	batch, err := e.side.store.file.Read(mem.Recycler, e.side.Table.Schema, e.block)
	if err != nil {
		return nil, err
	}
	defer batch.Release()
	return keys.Of(batch, e.side.Keys).Append(dst, uint64(e.row)), nil
}

// A clue is what is known of a key among those that tie with it so far. Clues compare as their keys
// do, but those of headBytes may be equal where the keys are not.
type clue struct {
	*blockEnd
	text []byte
}

// rank sets the ranks of the blocks' ends.
func (s *Store) rank(ctx context.Context, blocks []Block) error {
	var clues []clue
	for _, b := range blocks {
		clues = append(clues, clue{b.first, b.first.head})
		if b.last != b.first {
			clues = append(clues, clue{b.last, b.last.head})
		}
	}
	return s.rankFrom(ctx, clues, 0)
}

func (s *Store) rankFrom(ctx context.Context, clues []clue, first int) error {
	slices.SortFunc(clues, func(a, b clue) int { return bytes.Compare(a.text, b.text) })
	for start, end := 0, 0; start < len(clues); start = end {
		for ; end < len(clues) && bytes.Equal(clues[end].text, clues[start].text); end++ {
			clues[end].rank = first + start
		}
		if tied := clues[start:end]; len(tied) > 1 && len(tied[0].text) >= headBytes {
			if err := s.lookFurther(ctx, tied); err != nil {
				return err
			}
			if err := s.rankFrom(ctx, tied, first+start); err != nil {
				return err
			}
		}
	}
	return nil
}

// lookFurther reads some long keys. The new clue of each says on which side of one of them it lies, how
// far the two agree, and how it goes on. So a shared start of any length takes one reading.
func (s *Store) lookFurther(ctx context.Context, tied []clue) error {
	const below, equal, above = 0, 1, 2
	pivot, err := tied[len(tied)/2].appendKey(nil)
	if err != nil {
		return err
	}
	scratch := make([][]byte, s.Env.Threads)
	return flow.Parallel(ctx, s.Env.Threads, len(tied), func(_ context.Context, worker, i int) error {
		key, err := tied[i].appendKey(scratch[worker][:0])
		if err != nil {
			return err
		}
		scratch[worker] = key
		shared := keys.SharedBytes(key, pivot)
		switch rest := key[shared:min(shared+headBytes, len(key))]; bytes.Compare(rest, pivot[shared:]) {
		case -1:
			tied[i].text = append(binary.BigEndian.AppendUint64([]byte{below}, uint64(shared)), rest...)
		case 0:
			tied[i].text = []byte{equal}
		default:
			tied[i].text = append(binary.BigEndian.AppendUint64([]byte{above}, ^uint64(shared)), rest...)
		}
		return nil
	})
}
