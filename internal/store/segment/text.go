package segment

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
)

// Text spells a key's value, which is not null. Spark takes a timestamp with a T for text.
func Text(key arrow.Field, values arrow.Array, row int) string {
	text := string(cell.FieldFormatter(key, values)(nil, row))
	if key.Type.ID() == arrow.TIMESTAMP {
		return strings.Replace(text, "T", " ", 1)
	}
	return text
}

// Placeholder returns the directory of the file that keeps an empty dataset's schema. It has a value
// of the key's type, since pyarrow cannot open a dataset in which a key is only ever null.
func Placeholder(key arrow.Field) string {
	if key.Type.ID() == arrow.NULL {
		return Format(key.Name, "", true)
	}
	builder := array.NewBuilder(memory.DefaultAllocator, key.Type)
	defer builder.Release()
	builder.AppendEmptyValue()
	zero := builder.NewArray()
	defer zero.Release()
	text := Text(key, zero, 0)
	if text == "" {
		text = "empty"
	}
	_, err := cell.Parse(text, key.Type)
	return Format(key.Name, text, err != nil)
}

// longestName is the longest name of a directory that common file systems take, in bytes.
const longestName = 255

// CheckLength fails for a name that Format gave, if it is too long.
func CheckLength(name string) error {
	if len(name) <= longestName {
		return nil
	}
	key, _ := Parse(name)
	return fmt.Errorf("key %q: the directory name %.40s... is too long for a file system (%d bytes, of %d at most)",
		key.Key, name, len(name), longestName)
}
