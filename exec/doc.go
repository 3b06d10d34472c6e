// Package exec chains steps over datasets: filter, compute, group, sort, join and more.
//
// Start a [Plan] with [From], add steps, and run it with an action, such as [Plan.Batches],
// [Plan.Count], [Plan.Write] or [Collect]. A plan is an immutable value, and building one reads nothing.
// For options and counters, start from a [Runner].
//
// An action takes the plan through these forms:
//
//	as written ─ resolve ─▶ names and types checked ─ optimise ─▶ steps ─┬ run ─▶ operators, in this process
//	                                                                     └ stage ─▶ tasks, for a cluster
//
// A narrow step, such as a filter, needs only the rows at hand, and runs on the goroutine that
// decoded them. A wide step, such as a grouping or a sort, needs rows from everywhere, and ends a
// stage. Wide steps spill to disk to stay within [Options.MemoryLimit].
package exec
