package exec

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/job"
	"github.com/dsscan/dsscan/internal/scan"
	"github.com/dsscan/dsscan/scanner"
)

// Explain describes how the plan would run: its stages and steps, what was pushed into each scan,
// the fragments kept, and the cost of coordinating its tasks. It reads footers, and no rows.
func (p Plan) Explain(ctx context.Context) (string, error) {
	j, stages, err := p.split(ctx)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	items, widest := 0, max(p.runner.opts.Tasks, 1)
	for i, s := range stages {
		planned := j.Stages[i]
		tasks, cost := len(planned.Tasks), job.Items(len(planned.Tasks))
		items, widest = items+cost, max(widest, tasks)
		fmt.Fprintf(&b, "stage %d: %s, %s", i+1, counted(tasks, "task"), counted(cost, "item"))
		if planned.Rows >= 0 {
			fmt.Fprintf(&b, ", up to %s per item", counted((planned.Rows+int64(cost)-1)/int64(cost), "row"))
		}
		b.WriteByte('\n')
		for _, n := range s.steps {
			explainStep(ctx, &b, n, s, stages)
		}
		if s.consumer != nil {
			explainExchange(&b, s, planned.Parts)
		}
	}
	written, err := p.stagesAsWritten(ctx)
	if err != nil {
		return "", err
	}
	if p.runner.opts.Tasks > 0 {
		widest = p.runner.opts.Tasks
	}
	fmt.Fprintf(&b, "\nas written: %s, %s at %s a stage\n", counted(written, "stage"), counted(written*job.Items(widest), "item"), counted(widest, "task"))
	fmt.Fprintf(&b, "optimised:  %s, %s\n", counted(len(stages), "stage"), counted(items, "item"))
	b.WriteString("A stage costs 3 items a task (definition, dispatch, result) and 1 collection.\n")
	return b.String(), nil
}

// stagesAsWritten counts the stages before the optimiser, with each grouping narrow that can be.
func (p Plan) stagesAsWritten(ctx context.Context) (int, error) {
	root, err := p.resolve(ctx, false)
	if err != nil {
		return 0, err
	}
	root.walk(func(n *node) {
		if s, ok := n.step.(groupStep); ok {
			s.Apart = partitionedBy(n.inputs[0], s.Keys)
			n.step = s
		}
	})
	return len(stagesOf(root)), nil
}

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return scanner.Count(n).String() + " " + noun
}

func explainLine(b *strings.Builder, width, kind, text string) {
	b.WriteString(strings.TrimRight(fmt.Sprintf("  %-6s  %-7s  %s", width, kind, text), " ") + "\n")
}

func explainStep(ctx context.Context, b *strings.Builder, n *node, s *stage, stages []*stage) {
	if _, ok := n.step.(scanStep); ok {
		explainScan(ctx, b, n)
		return
	}
	if slices.Contains(s.sources, n) {
		var from []string
		for i := range n.inputs {
			from = append(from, fmt.Sprint("stage ", slices.Index(stages, s.inputOf(n, i))+1))
		}
		explainLine(b, "", "finish", fmt.Sprintf("the %s, from %s", n.step.kind(), strings.Join(from, " and ")))
		return
	}
	explainLine(b, "narrow", n.step.kind(), n.step.String())
	if g, ok := n.step.(groupStep); ok {
		explainLine(b, "", "", "one task takes all of a partition of "+strings.Join(g.Apart, ", "))
	}
}

func explainExchange(b *strings.Builder, s *stage, parts int) {
	explainLine(b, "wide", s.consumer.step.kind(), s.consumer.step.String())
	switch keys := strings.Join(s.exchange.Keys, ", "); {
	case s.exchange.Kind == job.Gather:
		explainLine(b, "", "", "gathered by one task")
	case keys == "":
		explainLine(b, "", "", "dealt evenly into "+counted(parts, "part"))
	default:
		explainLine(b, "", "", fmt.Sprintf("dealt by %s of %s into %s", s.exchange.Kind, keys, counted(parts, "part")))
	}
	if g, _ := s.consumer.step.(groupStep); g.Footers {
		explainLine(b, "", "", "answered from footers where their statistics decide it")
	} else if len(g.Sorted) > 0 {
		explainLine(b, "", "", "its input is sorted by "+strings.Join(g.Sorted, ", ")+", so groups leave as they end")
	}
	if j, ok := s.consumer.step.(joinStep); ok && len(j.apartBy(s.consumer)) > 0 {
		explainLine(b, "", "", "in one process, goes partition by partition of "+strings.Join(j.apartBy(s.consumer), ", ")+" if they keep the threads busy")
	}
}

// pathsShown is how many of the kept fragments are named.
const pathsShown = 5

func explainScan(ctx context.Context, b *strings.Builder, n *node) {
	s := n.step.(scanStep)
	var paths []string
	for i, task := range n.kept.Tasks {
		if i == 0 || task.Fragment != n.kept.Tasks[i-1].Fragment {
			paths = append(paths, task.Path)
		}
	}
	total := len(s.source.listing.Fragments)
	summary := fmt.Sprintf("%s kept", counted(len(paths), "fragment"))
	if pruned := s.source.listing.Pruned; pruned != nil {
		if fragments, err := pruned(ctx); err == nil {
			total += len(fragments)
		} else {
			total = -1
		}
	}
	if total >= 0 {
		summary = fmt.Sprintf("%s of %s kept", scanner.Count(len(paths)), counted(total, "fragment"))
	}
	summary += ": " + counted(len(n.kept.Tasks), "row group")
	if rows := scan.Rows(n.kept.Tasks); rows >= 0 {
		summary += ", " + counted(rows, "row")
	}
	explainLine(b, "narrow", "scan", summary)
	for _, path := range paths[:min(len(paths), pathsShown)] {
		explainLine(b, "", "", "  "+path)
	}
	if more := len(paths) - pathsShown; more > 0 {
		explainLine(b, "", "", fmt.Sprintf("  and %s more", scanner.Count(more)))
	}
	if !s.Filter.IsZero() {
		explainLine(b, "", "", "pushed filter: "+s.Filter.String())
	}
	explainLine(b, "", "", "pushed columns: "+s.String())
	if s.limited() {
		explainLine(b, "", "", fmt.Sprintf("pushed %s: %s", s.Window.kind(), s.Window))
	}
}
