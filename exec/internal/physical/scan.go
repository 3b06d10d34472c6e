package physical

import (
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/flow"
	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/expr"
	"github.com/dsscan/dsscan/fragment"
	"github.com/dsscan/dsscan/internal/scan"
)

// A Scan reads a dataset.
type Scan struct {
	plan.Request
	Dataset int // an index of a job's Datasets

	listed   fragment.Dataset
	listing  *fragment.Listing
	prepared *scan.Scanner // that of the estimate, if it has read the footers
}

func init() {
	register(func(n *plan.Node, s plan.Scan) Scan {
		return Scan{Request: s.Request(n.Catalog), listed: s.Source.Listed, listing: s.Source.Listing, prepared: s.Scanner}
	})
}

func (s Scan) Describe(n *Node) (string, string) {
	_, text := Select{s.Columns}.Describe(n)
	if !s.Filter.IsZero() {
		text += " where " + s.Filter.String()
	}
	if s.Limit != plan.AllRows {
		kind, arguments := Limit{s.Limit}.Describe(n)
		text += " " + kind + " " + arguments
	}
	return "scan", text
}

func (s Scan) Open(env *flow.Env, n *Node, _ []flow.Stream) (flow.Stream, error) {
	return &ScanStream{step: s, env: env, schema: n.Schema}, nil
}

// Prepared returns the scanner that has pruned the row groups of a staged plan.
func (s Scan) Prepared() *scan.Scanner { return s.prepared }

// Fragments returns those that the dataset has listed.
func (s Scan) Fragments() []*fragment.Fragment { return s.listing.Fragments }

// OpenTask returns the stream of a task's row groups, which reads no footer but theirs.
func (s Scan) OpenTask(ctx context.Context, env *flow.Env, n *Node, j *Job, task Task) (*ScanStream, error) {
	if s.Dataset < 0 || s.Dataset >= len(j.Datasets) {
		return nil, fmt.Errorf("the job lacks dataset %d", s.Dataset)
	}
	whole, err := j.Datasets[s.Dataset].Fragments(ctx, expr.Expr{})
	if err != nil {
		return nil, err
	}
	own, only := &fragment.Listing{Schema: whole.Schema, Keys: whole.Keys}, []scan.Task{}
	for i, g := range task.RowGroups {
		if g.Fragment < 0 || g.Fragment >= len(whole.Fragments) || whole.Fragments[g.Fragment].Path != g.Path {
			return nil, fmt.Errorf("%s: %w", g.Path, fragment.ErrChanged)
		}
		if i == 0 || g.Fragment != task.RowGroups[i-1].Fragment {
			own.Fragments = append(own.Fragments, whole.Fragments[g.Fragment])
		}
		only = append(only, scan.Task{Fragment: len(own.Fragments) - 1, Path: g.Path, RowGroup: g.Index})
	}
	s.listed, s.listing = oneListing{own}, own
	return &ScanStream{step: s, env: env, schema: n.Schema, own: only}, nil
}

// A oneListing is a dataset that gives it for any filter.
type oneListing struct{ *fragment.Listing }

func (l oneListing) Schema(context.Context) (*arrow.Schema, error) { return l.Listing.Schema, nil }

func (l oneListing) Fragments(context.Context, expr.Expr) (*fragment.Listing, error) {
	return l.Listing, nil
}

// pathsShown is how many of the kept fragments Explain names.
const pathsShown = 5

func (s Scan) explain(ctx context.Context, logical plan.Scan) (summary string, notes []string) {
	kept, fragments := logical.Kept.Tasks, 0
	for i, task := range kept {
		if i > 0 && task.Fragment == kept[i-1].Fragment {
			continue
		}
		fragments++
		if fragments <= pathsShown {
			notes = append(notes, "  "+task.Path)
		}
	}
	if fragments > pathsShown {
		notes = append(notes, fmt.Sprintf("  and %s more", scan.Count(fragments-pathsShown)))
	}
	pruned, err := countPruned(ctx, s.listing)
	summary = fmt.Sprintf("%s of %s", scan.Count(fragments), counted(len(s.listing.Fragments)+pruned, "fragment"))
	if err != nil {
		summary = counted(fragments, "fragment")
	}
	summary += " kept: " + counted(len(kept), "row group")
	if rows := scan.Rows(kept); rows >= 0 {
		summary += ", " + counted(rows, "row")
	}
	if !s.Filter.IsZero() {
		notes = append(notes, "pushed filter: "+s.Filter.String())
	}
	_, columns := Select{s.Columns}.Describe(nil)
	notes = append(notes, "pushed columns: "+columns)
	if s.Limit != plan.AllRows {
		kind, arguments := Limit{s.Limit}.Describe(nil)
		notes = append(notes, fmt.Sprintf("pushed %s: %s", kind, arguments))
	}
	return summary, notes
}

func countPruned(ctx context.Context, listing *fragment.Listing) (int, error) {
	switch totals := listing.PrunedTotals; {
	case totals != nil:
		return int(totals.ByKeys + totals.ByStats), nil
	case listing.Pruned == nil:
		return 0, nil
	}
	pruned, err := listing.Pruned(ctx)
	return len(pruned), err
}
