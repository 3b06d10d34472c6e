package structs

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
)

// A filler copies n rows of one array, from start, into zero values that lie stride bytes apart.
type filler func(start, n int, dst unsafe.Pointer, stride uintptr) *fault

// A fault is a value that does not fit.
type fault struct {
	row int
	err error
}

func (f *fault) inRow(row int64) error { return fmt.Errorf("row %d: %w", row+1, f.err) }

// nth returns the address of a filler's ith value.
func nth(dst unsafe.Pointer, i int, stride uintptr) unsafe.Pointer {
	return unsafe.Add(dst, uintptr(i)*stride)
}

// A binding makes the fillers of one batch, and owns the arrays that it converts for them.
type binding struct{ owned []arrow.Array }

func (b *binding) own(arr arrow.Array) arrow.Array {
	b.owned = append(b.owned, arr)
	return arr
}

func (b *binding) release() {
	for _, arr := range b.owned {
		arr.Release()
	}
}

// A source is an array, and how messages name it.
type source struct {
	arrow.Array
	name   string
	isUUID bool
}

func sourceOf(arr arrow.Array, name string, field arrow.Field) source {
	extension, _ := field.Metadata.GetValue(extensionName)
	return source{arr, name, extension == uuidExtension}
}

func (from source) misfit(s *shape, hint string) error {
	return fmt.Errorf("column %q (%s) %w %s%s", from.name, cell.TypeName(from.DataType()), ErrType, s, hint)
}

// fields fills a struct from the columns whose names are prefix and its fields' names.
// within is what messages put before those.
func (b *binding) fields(s *shape, within, prefix string, fields []arrow.Field, arrayOf func(int) arrow.Array) (filler, error) {
	found, err := s.locate(fields, prefix)
	if err != nil {
		return nil, err
	}
	fillers := make([]filler, len(s.children))
	for i, child := range s.children {
		name := prefix + child.name
		isPart := func(f arrow.Field) bool { return strings.HasPrefix(f.Name, name+".") }
		switch at := found[i]; {
		case at >= 0:
			fillers[i], err = b.value(child, sourceOf(arrayOf(at), within+fields[at].Name, fields[at]))
		case child.kind == record && slices.ContainsFunc(fields, isPart):
			fillers[i], err = b.fields(child, within, name+".", fields, arrayOf)
		case child.mayBeAbsent:
			fillers[i] = func(int, int, unsafe.Pointer, uintptr) *fault { return nil }
		default:
			err = fmt.Errorf("%s %w: there is no column %q", child, ErrType, within+name)
		}
		if err != nil {
			return nil, err
		}
	}
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i, fill := range fillers {
			if f := fill(start, n, unsafe.Add(dst, s.children[i].offset), stride); f != nil {
				return f
			}
		}
		return nil
	}, nil
}

// value deals with the nulls, so that the fillers below it see only runs of rows that have none.
func (b *binding) value(s *shape, from source) (filler, error) {
	if extension, ok := from.Array.(array.ExtensionArray); ok {
		from.Array, from.isUUID = extension.Storage(), extension.ExtensionType().ExtensionName() == uuidExtension
	}
	plain, err := column.TryDecode(memory.DefaultAllocator, from.Array)
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", from.name, err)
	}
	from.Array = b.own(plain)
	allNull := from.DataType().ID() == arrow.NULL
	var fill filler
	if !allNull {
		if fill, err = b.present(s, from); err != nil || from.NullN() == 0 {
			return fill, err
		}
	}
	valid, takesNull := column.Validity(from.Data()), s.takesNull()
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := 0; i < n; i++ {
			first := i
			for !allNull && i < n && valid.Has(start+i) {
				i++
			}
			if i > first {
				if f := fill(start+first, i-first, nth(dst, first, stride), stride); f != nil {
					return f
				}
			}
			if i < n && !takesNull {
				return &fault{start + i, fmt.Errorf("column %q has %w, and %s cannot hold one: make it a pointer, or tag it optional", from.name, ErrNull, s)}
			}
		}
		return nil
	}, nil
}

// present returns the filler of the rows that are not null.
func (b *binding) present(s *shape, from source) (filler, error) {
	list, isList := from.Array.(array.ListLike)
	entries, isMap := from.Array.(*array.Map)
	fields, isStruct := from.Array.(*array.Struct)
	switch {
	case s.kind == pointer || s.kind == sqlNull:
		fill, err := b.present(s.children[0], from)
		if s.kind == pointer {
			return fillPointers(fill, newSlab(s.goType.Elem())), err
		}
		return fillSQLNulls(fill, s.validAt), err
	case s.kind == record && isStruct:
		return b.fields(s, from.name+".", "", from.DataType().(*arrow.StructType).Fields(), fields.Field)
	case s.kind == slice && isList:
		item := from.DataType().(arrow.ListLikeType).ElemField()
		fill, err := b.value(s.children[0], sourceOf(list.ListValues(), from.name+"[]", item))
		return fillSlices(list, fill, newSlab(s.goType.Elem())), err
	case s.kind == mapping && isMap:
		t := from.DataType().(*arrow.MapType)
		keys, err := b.value(s.children[0], sourceOf(entries.Keys(), from.name+"[].key", t.KeyField()))
		if err != nil {
			return nil, err
		}
		values, err := b.value(s.children[1], sourceOf(entries.Items(), from.name+"[].value", t.ItemField()))
		return fillMaps(s.goType, list, keys, values), err
	}
	return b.leaf(s, from)
}

func fillPointers(fill filler, targets *slab) filler {
	most := max(slabBytes/int(max(targets.size, 1)), 1)
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for done := 0; done < n; done += most {
			count := min(most, n-done)
			values := targets.take(count)
			if f := fill(start+done, count, values, targets.size); f != nil {
				return f
			}
			for i := range count {
				*(*unsafe.Pointer)(nth(dst, done+i, stride)) = nth(values, i, targets.size)
			}
		}
		return nil
	}
}

func fillSQLNulls(fill filler, validAt uintptr) filler {
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			*(*bool)(unsafe.Add(nth(dst, i, stride), validAt)) = true
		}
		return fill(start, n, dst, stride)
	}
}

func fillSlices(list array.ListLike, fill filler, items *slab) filler {
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			first, end := list.ValueOffsets(start + i)
			length := int(end - first)
			header := sliceHeader{items.take(length), length, length}
			if f := fill(int(first), length, header.items, items.size); f != nil {
				return &fault{start + i, f.err}
			}
			*(*sliceHeader)(nth(dst, i, stride)) = header
		}
		return nil
	}
}

// fillMaps keeps the last value of a repeated key, as Parquet's specification says.
func fillMaps(t reflect.Type, list array.ListLike, keys, values filler) filler {
	key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
	keyAt, valueAt := key.Addr().UnsafePointer(), value.Addr().UnsafePointer()
	return func(start, n int, dst unsafe.Pointer, stride uintptr) *fault {
		for i := range n {
			first, end := list.ValueOffsets(start + i)
			entries := reflect.MakeMapWithSize(t, int(end-first))
			for entry := int(first); entry < int(end); entry++ {
				key.SetZero()
				value.SetZero()
				f := keys(entry, 1, keyAt, 0)
				if f == nil {
					f = values(entry, 1, valueAt, 0)
				}
				if f != nil {
					return &fault{start + i, f.err}
				}
				entries.SetMapIndex(key, value)
			}
			reflect.NewAt(t, nth(dst, i, stride)).Elem().Set(entries)
		}
		return nil
	}
}
