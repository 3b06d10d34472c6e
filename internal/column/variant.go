package column

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/column/variant"
)

// unshred converts a VARIANT to one that is shredded another way, which must be not at all.
func unshred(alloc memory.Allocator, data arrow.ArrayData, to arrow.DataType) (arrow.ArrayData, error) {
	if variant.IsShredded(storage(to)) {
		return nil, fmt.Errorf("a VARIANT cannot be read as one that is shredded another way %w", ErrLossy)
	}
	plain := retype(data, storage(data.DataType()))
	defer plain.Release()
	shredded := array.NewStructData(plain)
	defer shredded.Release()
	whole, err := variant.Unshred(alloc, shredded)
	if errors.Is(err, variant.ErrTooLarge) {
		return nil, ErrTooLarge
	} else if err != nil {
		return nil, err
	}
	defer whole.Release()
	return convert(alloc, whole.Data(), to, false)
}
