package physical

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/dsscan/dsscan/exec/internal/plan"
	"github.com/dsscan/dsscan/internal/scan"
)

// An annotated step has more to say in Explain, a line at a time.
type annotated interface{ notes(n *Node) []string }

// Print lays a plan out as a tree, one step to a line.
func (n *Node) Print(indent string) string { return n.print(indent, map[Shared]int{}) }

// print numbers shared rows, and shows their steps only in the first place.
func (n *Node) print(indent string, numbers map[Shared]int) string {
	kind, arguments := n.Step.Describe(n)
	if s, ok := n.Step.(Shared); ok {
		if numbers[s] > 0 {
			return fmt.Sprintf("%s%s %d, as above\n", indent, kind, numbers[s])
		}
		numbers[s] = len(numbers) + 1
		arguments = fmt.Sprint(numbers[s])
	}
	text := indent + strings.TrimSpace(kind+" "+arguments)
	if s, ok := n.Step.(Group); ok && s.Enough > 0 {
		text += fmt.Sprint(", any ", s.Enough)
	}
	if n.Unordered {
		text += " (any order)"
	}
	text += "\n"
	for _, input := range n.Inputs {
		text += input.print(indent+"  ", numbers)
	}
	return text
}

// items returns what coordinating a stage costs: for each task its definition, its dispatch and
// its result, and one collection.
func items(tasks int) int { return 3*tasks + 1 }

// Explain describes the stages of a job that was split here, and compares their cost with that of
// the plan as written, at so many tasks a stage or, for 0, as many as the widest has.
func (j *Job) Explain(ctx context.Context, stagesAsWritten, tasks int) string {
	var b explainer
	total, widest := 0, 1
	for i, stage := range j.Stages {
		cost := items(len(stage.Tasks))
		total, widest = total+cost, max(widest, len(stage.Tasks))
		fmt.Fprintf(&b, "stage %d: %s, %s", i+1, counted(len(stage.Tasks), "task"), counted(cost, "item"))
		if stage.Rows >= 0 {
			fmt.Fprintf(&b, ", up to %s per item", counted((stage.Rows+int64(cost)-1)/int64(cost), "row"))
		}
		b.WriteByte('\n')
		for _, n := range stage.nodes {
			b.step(ctx, j, n)
		}
		if stage.consumer != nil {
			b.line("wide", stage.consumer, stage.exchangeNote())
		}
	}
	widest = cmp.Or(tasks, widest)
	fmt.Fprintf(&b, "\nas written: %s, %s at %s a stage\n", counted(stagesAsWritten, "stage"), counted(stagesAsWritten*items(widest), "item"), counted(widest, "task"))
	fmt.Fprintf(&b, "optimised:  %s, %s\n", counted(len(j.Stages), "stage"), counted(total, "item"))
	b.WriteString("A stage costs 3 items a task (definition, dispatch, result) and 1 collection.\n")
	return b.String()
}

func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return scan.Count(n).String() + " " + noun
}

type explainer struct{ strings.Builder }

func (b *explainer) write(width, kind, text string, notes ...string) {
	b.WriteString(strings.TrimRight(fmt.Sprintf("  %-6s  %-7s  %s", width, kind, text), " ") + "\n")
	for _, note := range notes {
		b.write("", "", note)
	}
}

func (b *explainer) line(width string, n *Node, notes ...string) {
	if s, ok := n.Step.(annotated); ok {
		notes = append(notes, s.notes(n)...)
	}
	kind, arguments := n.Step.Describe(n)
	b.write(width, kind, arguments, notes...)
}

func (b *explainer) step(ctx context.Context, j *Job, n *Node) {
	var from []string
	for i, stage := range j.Stages {
		if stage.consumer == n {
			from = append(from, fmt.Sprint("stage ", i+1))
		}
	}
	if scan, ok := n.Step.(Scan); ok {
		summary, notes := scan.explain(ctx, n.logical.Step.(plan.Scan))
		b.write("narrow", "scan", summary, notes...)
	} else if _, ok := n.broadcastInput(); ok {
		kind, _ := n.Step.Describe(n)
		b.write("narrow", kind, "with all the rows of "+from[0])
	} else if from != nil {
		kind, _ := n.Step.Describe(n)
		b.write("", "finish", fmt.Sprintf("the %s, from %s", kind, strings.Join(from, " and ")))
	} else {
		b.line("narrow", n)
	}
}

func (s *Stage) exchangeNote() string {
	keys := s.Exchange.KeyNames()
	switch {
	case s.Exchange.Broadcast:
		return "broadcast to " + counted(s.Readers, "task")
	case s.Exchange.Kind == plan.OneTask:
		return "gathered by one task"
	case keys == nil:
		return "dealt evenly into " + counted(s.Parts, "part")
	case s.Exchange.Kind == plan.ByHash:
		return fmt.Sprintf("dealt by hash of %s into %s", strings.Join(keys, ", "), counted(s.Parts, "part"))
	}
	return fmt.Sprintf("dealt by range of %s into %s", strings.Join(keys, ", "), counted(s.Parts, "part"))
}

func listOf[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return strings.Join(texts, ", ")
}
