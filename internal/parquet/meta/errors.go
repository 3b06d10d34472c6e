package meta

import (
	"fmt"

	"github.com/dsscan/dsscan/format"
)

// The reader's limits, each far above what writers produce.
const (
	MaxFooterBytes = 256 << 20
	MaxPageBytes   = 1 << 30 // stored or decompressed
	MaxHeaderBytes = 64 << 20
	MaxIndexBytes  = 128 << 20 // one chunk's page index or bloom filter
	MaxNesting     = 100       // levels of a schema; it also keeps a level within a byte
	MaxRows        = 1 << 48   // in a row group; it keeps sums of rows and values from overflowing
)

// Corruptf returns an error that is a [format.ErrCorrupt].
func Corruptf(message string, args ...any) error { return errorf(format.ErrCorrupt, message, args) }

// Limitf returns an error that is a [format.ErrLimit].
func Limitf(message string, args ...any) error { return errorf(format.ErrLimit, message, args) }

// Unsupportedf returns an error that is a [format.ErrUnsupported].
func Unsupportedf(message string, args ...any) error {
	return errorf(format.ErrUnsupported, message, args)
}

func errorf(kind error, message string, args []any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(message, args...))
}
