package exec

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/exec/internal/shuffle"
	"github.com/dsscan/dsscan/internal/schema/foreign"
)

const mostPartitions = 1 << 20

type repartitionStep struct {
	Parts int
	Keys  []string
}

func (repartitionStep) kind() string { return "repartition" }

func (s repartitionStep) String() string {
	if len(s.Keys) == 0 {
		return fmt.Sprint("into ", s.Parts)
	}
	return fmt.Sprintf("into %d by %s", s.Parts, strings.Join(s.Keys, ", "))
}

func (s repartitionStep) resolve(inputs []*arrow.Schema) (_ step, _ *arrow.Schema, err error) {
	if s.Parts < 1 || s.Parts > mostPartitions {
		return nil, nil, fmt.Errorf("the number of partitions must be from 1 to %d, not %d", mostPartitions, s.Parts)
	}
	keys := make([]string, len(s.Keys))
	for i, key := range s.Keys {
		if keys[i], err = columnNamed(inputs[0], key); err != nil {
			return nil, nil, err
		}
		if err := checkComparable(fieldOf(inputs[0], keys[i])); err != nil {
			return nil, nil, err
		}
	}
	return repartitionStep{s.Parts, keys}, foreign.Rearranged(inputs[0]), nil
}

func (s repartitionStep) prune(_ *node, wanted columnSet) (step, []columnSet) {
	needs := wanted.with()
	for _, key := range s.Keys {
		needs[key] = true
	}
	return s, []columnSet{needs}
}

func (s repartitionStep) exchange(*node, int) job.Exchange {
	return job.Exchange{Kind: job.ByHash, Keys: s.Keys}
}

func (s repartitionStep) open(env *flow.Env, _ *node, inputs []flow.Stream) (flow.Stream, error) {
	return shuffle.Repartition(env, inputs[0], s.Parts, s.Keys), nil
}
