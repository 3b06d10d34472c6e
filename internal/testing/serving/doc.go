// Package serving tests and measures the library as a server uses it: one dataset and one runner, for many queries.
package serving
