// Package kernel holds the inner loops over slices and bitmaps.
//
// Each subject has some of these files:
//
//	subject.go           the exported function, which checks lengths, and its plain twin
//	subject_portable.go  the tuned loop in Go, for any processor
//	subject_amd64.go     picks AVX2 or the tuned loop, for as much of the input as that takes
//	subject_amd64.s      written by gen/subject, with go generate
//	subject_arm64.go     picks NEON or the tuned loop
//	subject_arm64.s      written by hand
//	subject_other.go     the same names for other processors and the purego tag
//
// A bitmap is a []uint64 in Arrow's bit order: row i is bit i%64 of word i/64.
package kernel
