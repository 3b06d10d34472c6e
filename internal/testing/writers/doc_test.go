// Package writers tests writers beside each other and beside readers, on disk and in an object store.
// It is apart from package hive so that a program that uses that one needs no S3 client in its go.sum.
package writers
