// Package exec chains steps over datasets: filter, compute, group, sort, join and more.
//
// A [Plan] is an immutable value, and building one reads nothing. An action, such as
// [Plan.Batches] or [Plan.Count], takes it through these forms:
//
//	as written ─ resolve ─▶ names and types checked ─ optimise ─▶ steps ─┬ open ─▶ operators, run here
//	                                                                     └ split ─▶ stages and tasks, for a cluster
//
// A narrow step, such as a filter, needs only the rows at hand, and runs on the goroutine that
// decoded them. A wide step, such as a grouping or a sort, needs rows from everywhere, and ends a
// stage. Wide steps spill to disk to stay within [Options.MemoryLimit].
//
// A [Runner] holds the options and the counters of the plans that start from it.
package exec
