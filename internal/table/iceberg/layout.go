package iceberg

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	twmb "github.com/twmb/avro"

	"github.com/dsscan/dsscan/internal/table/avro"
)

// A layout decodes the records of manifests, or of their lists, that have one Avro schema. It names fields by their ids,
// since writers name them differently, and leaves out logical types, since the table has the types.
//
// It passes over the id of the record's snapshot itself: one that was written without a sign takes 65 bits,
// which Iceberg's own reader lets pass, and twmb/avro does not.
type layout struct {
	before, after *twmb.Schema // that id; after is nil if there is none
	idTypes       []any        // its union, if it is one
}

// each decodes each record into the struct that into points to, and calls visit. It skips the fields that the struct lacks.
// The struct's text and bytes last only until visit returns.
func (l *layout) each(part avro.Part, into any, visit func() error) error {
	opts := []twmb.Opt{twmb.AliasInput(), twmb.SkipUnknown()}
	return part.Each(func(data []byte) ([]byte, error) {
		data, err := l.before.Decode(data, into, opts...)
		if err == nil && l.after != nil {
			data, err = l.after.Decode(l.skipID(data), into, opts...)
		}
		if err != nil {
			return nil, corruptf("%.200v", err)
		}
		return data, visit()
	})
}

// skipID returns nothing if the id is malformed.
func (l *layout) skipID(data []byte) []byte {
	if l.idTypes != nil {
		branch, size := binary.Varint(data)
		if size <= 0 || branch < 0 || branch >= int64(len(l.idTypes)) {
			return nil
		}
		data = data[size:]
		if l.idTypes[branch] == "null" {
			return data
		}
	}
	for i, b := range data[:min(len(data), binary.MaxVarintLen64)] {
		if b < 0x80 {
			return data[i+1:]
		}
	}
	return nil
}

type layoutKind uint8

const (
	listLayout layoutKind = iota
	entryLayout
)

// fields returns the ids of those that a file must have, and the name of the snapshot's id.
func (k layoutKind) fields() (required []int, snapshot string) {
	if k == listLayout {
		return []int{500, 501, 502}, "f503"
	}
	return []int{0, 2, 100, 101, 102, 103, 104}, "f1"
}

// layouts parses each schema once.
type layouts struct{ parsed sync.Map }

type layoutKey struct {
	schema string
	kind   layoutKind
}

func (l *layouts) of(file *avro.File, kind layoutKind) (*layout, error) {
	key := layoutKey{string(file.Schema()), kind}
	parse, _ := l.parsed.LoadOrStore(key, sync.OnceValues(key.parse))
	return parse.(func() (*layout, error))()
}

func (k layoutKey) parse() (l *layout, err error) {
	var record object
	if err := json.Unmarshal([]byte(k.schema), &record); err != nil {
		return nil, corruptf("its Avro schema: %.200v", err)
	}
	r := renamer{}
	fields := r.rewriteFields(record["fields"], -1)
	required, snapshot := k.kind.fields()
	for _, id := range required {
		if !r[id] {
			return nil, corruptf("its Avro schema lacks the field with the id %d", id)
		}
	}
	recordOf := func(fields []object) (*twmb.Schema, error) {
		text, _ := json.Marshal(object{"type": "record", "name": record["name"], "fields": fields}) // it came from JSON
		return twmb.Parse(string(text), twmb.WithLaxNames(nil))
	}
	l = new(layout)
	if at := slices.IndexFunc(fields, func(f object) bool { return f["name"] == snapshot }); at >= 0 && at < len(fields)-1 {
		l.idTypes, _ = fields[at]["type"].([]any)
		l.after, err = recordOf(fields[at+1:])
		fields = fields[:at]
	}
	if err == nil {
		l.before, err = recordOf(fields)
	}
	if err != nil {
		return nil, corruptf("its Avro schema: %.200v", err)
	}
	return l, nil
}

// A renamer holds the ids that it has seen.
type renamer map[int]bool

// rewrite takes a type, and the id of the field that it is in.
func (r renamer) rewrite(tree any, within int) any {
	switch tree := tree.(type) {
	case []any:
		for i, branch := range tree {
			tree[i] = r.rewrite(branch, within)
		}
	case object:
		plain := object{}
		for key, value := range tree {
			switch key {
			case "type", "items", "values":
				plain[key] = r.rewrite(value, within)
			case "name", "namespace", "size", "symbols":
				plain[key] = value
			case "fields":
				plain[key] = r.rewriteFields(value, within)
			}
		}
		return plain
	}
	return tree
}

func (r renamer) rewriteFields(tree any, within int) []object {
	const partitionID = 102
	list, _ := tree.([]any)
	fields := make([]object, len(list))
	for i, item := range list {
		f, _ := item.(object)
		number, hasID := f["field-id"].(float64)
		name, id := f["name"], int(number)
		switch {
		case within == partitionID && hasID:
			name = partitionName(id)
		case within == partitionID:
			name = partitionName(firstPartitionID + i)
		case hasID && name != "key" && name != "value":
			name, r[id] = fmt.Sprint("f", id), true
		}
		fields[i] = object{"name": name, "type": r.rewrite(f["type"], id)}
	}
	return fields
}
