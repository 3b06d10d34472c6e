package store

import "context"

type anySchemaKey struct{}

// WithAnySchema lets a dataset take its schema from the files that open, and so be listed though
// its first does not. That file's fragment fails when it is opened, as any other's would.
func WithAnySchema(ctx context.Context) context.Context {
	return context.WithValue(ctx, anySchemaKey{}, true)
}

// AnySchema reports whether the context comes from [WithAnySchema].
func AnySchema(ctx context.Context) bool { return ctx.Value(anySchemaKey{}) != nil }
