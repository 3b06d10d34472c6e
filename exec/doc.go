// Package exec chains steps over datasets: filter, compute, group, sort, join and more.
//
// Start a [Plan] with [From], add steps, and run it with an action, such as [Plan.Batches],
// [Plan.Count], [Plan.Write] or [Collect]. A plan is an immutable value, and building one reads nothing.
// For options and counters, start from a [Runner].
//
// An action checks the names and types of the steps, optimises them, and runs them in this process.
// Package exec/temporal runs the same steps on a cluster.
//
// A narrow step, such as a filter, needs only the rows at hand, and runs on the goroutine that
// decoded them. A wide step, such as a grouping or a sort, needs rows from everywhere, and ends a
// stage. Wide steps spill to disk to stay within [Options.MemoryLimit].
package exec
