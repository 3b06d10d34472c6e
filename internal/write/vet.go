package write

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/store"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// CheckAppend refuses the options that no plain append could be made with.
func CheckAppend(dest string, o Options) error {
	switch err := o.setDefaults(); {
	case err != nil:
		return err
	case !o.onlyAdds():
		return errors.New("an appender only appends: it takes no other mode, and makes no dry run")
	case dest == "":
		return errors.New("the destination of a write is empty")
	}
	return store.CheckURL(o.FS, dest)
}

// A Vetter finds, with no I/O, most of the values that a write would fail on. Any goroutines may share one.
type Vetter struct {
	// Joins is false if there was no dataset yet.
	Joins  bool
	root   string
	layout *columnLayout
	files  *arrow.Schema
}

// Vetter stays valid after Close, and goes by the dataset as the write found it.
func (w *Write) Vetter() *Vetter { return &Vetter{w.joins, w.root, w.layout, w.layout.fileSchema()} }

// Vet takes a batch of the write's input.
func (v *Vetter) Vet(batch arrow.RecordBatch) error {
	err := v.layout.split(batch, v.files, func(keys []arrow.Array, _ arrow.RecordBatch) error {
		for i, values := range keys {
			key := v.layout.keys[i].Field
			if _, isText := key.Type.(arrow.BinaryDataType); !isText {
				continue
			}
			for row := range values.Len() {
				if values.IsNull(row) {
					continue
				}
				if err := segment.CheckLength(segment.Format(key.Name, segment.Text(key, values, row), false)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("%s: %w", v.root, err)
	}
	return nil
}
