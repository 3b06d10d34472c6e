package sql

import (
	"cmp"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"io"
	"reflect"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/structs"
)

// rows is a result for database/sql, which holds one batch at a time.
type rows struct {
	result Result
	reader array.RecordReader
	fields []arrow.Field

	columns   []structs.Getter
	release   func() // of the columns; nil between batches
	next, end int
}

func (r *rows) Columns() []string {
	names := make([]string, len(r.fields))
	for i, field := range r.fields {
		names[i] = field.Name
	}
	return names
}

func (r *rows) Next(values []driver.Value) (err error) {
	for r.next == r.end {
		r.leaveBatch()
		if !r.reader.Next() {
			return cmp.Or(r.result.Locate(r.reader.Err()), io.EOF)
		}
		batch := r.reader.RecordBatch()
		if r.columns, r.release, err = structs.Getters(batch); err != nil {
			return err
		}
		r.next, r.end = 0, int(batch.NumRows())
	}
	for i, get := range r.columns {
		if values[i], err = get(r.next); err != nil {
			return err
		}
		if text, ok := values[i].(json.RawMessage); ok {
			values[i] = []byte(text) // which a string can scan too
		}
	}
	r.next++
	return nil
}

func (r *rows) leaveBatch() {
	if r.release != nil {
		r.release()
		r.release = nil
	}
}

func (r *rows) Close() error {
	r.leaveBatch()
	r.reader.Release()
	return nil
}

// ColumnTypeDatabaseTypeName returns the name that DESCRIBE shows, in capitals and without its details.
func (r *rows) ColumnTypeDatabaseTypeName(i int) string {
	field := r.fields[i]
	if _, encoded := field.Type.(*arrow.DictionaryType); encoded {
		field.Type = cell.Plain(field.Type)
	}
	name := cell.FieldTypeName(field)
	if end := strings.IndexAny(name, "([<"); end > 0 {
		name = name[:end]
	}
	return strings.ToUpper(name)
}

func (r *rows) ColumnTypeNullable(i int) (nullable, ok bool) { return r.fields[i].Nullable, true }

func (r *rows) ColumnTypePrecisionScale(i int) (precision, scale int64, ok bool) {
	if t, ok := cell.Plain(r.fields[i].Type).(arrow.DecimalType); ok {
		return int64(t.GetPrecision()), int64(t.GetScale()), true
	}
	return 0, 0, false
}

// ColumnTypeScanType returns a type that takes each of the column's values, nulls included.
func (r *rows) ColumnTypeScanType(i int) reflect.Type {
	field := r.fields[i]
	t := cell.Plain(field.Type)
	binary, isBinary := t.(arrow.BinaryDataType)
	switch id := t.ID(); {
	case cell.IsUUID(field):
	case cell.IsJSON(field), id == arrow.FIXED_SIZE_BINARY, isBinary && !binary.IsUtf8():
		return reflect.TypeFor[[]byte]()
	case id == arrow.NULL, arrow.IsNested(id):
		return reflect.TypeFor[any]()
	case id == arrow.BOOL:
		return scanType[bool, sql.NullBool](field)
	case id == arrow.UINT64:
		return scanType[uint64, sql.Null[uint64]](field)
	case arrow.IsInteger(id):
		return scanType[int64, sql.NullInt64](field)
	case arrow.IsFloating(id):
		return scanType[float64, sql.NullFloat64](field)
	case id == arrow.DATE32, id == arrow.DATE64, id == arrow.TIMESTAMP:
		return scanType[time.Time, sql.NullTime](field)
	case id == arrow.TIME32, id == arrow.TIME64, id == arrow.DURATION:
		return scanType[time.Duration, sql.Null[time.Duration]](field)
	}
	return scanType[string, sql.NullString](field)
}

func scanType[Plain, Nullable any](field arrow.Field) reflect.Type {
	if field.Nullable {
		return reflect.TypeFor[Nullable]()
	}
	return reflect.TypeFor[Plain]()
}
