package format

import "github.com/apache/arrow-go/v18/arrow"

// A FieldID says which stored column, or which field of one, has a name in a table whose columns may
// have been renamed, dropped or added again since the file was written.
type FieldID struct {
	ID   int32
	Name string
	// StoredAs are its names in a file that stores no id for it.
	StoredAs []string
	// ByName finds it by StoredAs alone, in that case or else in any, whatever ids the file stores.
	ByName bool
	// Fields are those of a struct; or the element of a list; or the key and the value of a map.
	// Without any, what lies within it keeps its stored names.
	Fields []FieldID
	// Default, if set, has one row: the value of a column or a struct's field in a file that lacks it.
	Default arrow.Array
}

// A Renamer is a File whose columns can be found by their ids.
type Renamer interface {
	File
	// Renamed returns the file with these names, and without the columns and struct fields that have none.
	Renamed(ids []FieldID) File
}
