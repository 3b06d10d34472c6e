package dataset

import (
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/schema/drift"
)

// extraColumns tells the user of the columns that files have and the given schema lacks.
type extraColumns struct {
	dataset *Dataset
	schema  *arrow.Schema
	checked atomic.Pointer[arrow.Schema]
}

func (e *extraColumns) report(path string, stored *arrow.Schema) {
	if e.dataset.opts.Notify == nil || e.dataset.opts.Schema == nil {
		return
	}
	if last := e.checked.Load(); last != nil && drift.SameColumns(last, stored) {
		return
	}
	e.checked.Store(stored)
	var names []string
	for _, name := range drift.Extra(stored, e.schema) {
		if _, told := e.dataset.extras.LoadOrStore(name, true); !told {
			names = append(names, strconv.Quote(name))
		}
	}
	if len(names) == 0 {
		return
	}
	message := "ignored the column " + names[0]
	if len(names) > 1 {
		message = "ignored the columns " + strings.Join(names, ", ")
	}
	e.dataset.notify(format.Notice{Path: path, Message: message + ", which the given schema lacks"})
}
