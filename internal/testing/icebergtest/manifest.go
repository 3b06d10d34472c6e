package icebergtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/dsscan/dsscan/internal/testing/model"
)

func required(id int, name, of string) string {
	return fmt.Sprintf(`{"field-id": %d, "name": %q, "type": %s}`, id, name, of)
}

func optional(id int, name, of string) string {
	return fmt.Sprintf(`{"field-id": %d, "name": %q, "type": ["null", %s], "default": null}`, id, name, of)
}

func record(name string, fields ...string) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ", "))
}

func array(items string) string { return `{"type": "array", "items": ` + items + `}` }

func metrics(id int, name, of string) string {
	return optional(id, name, array(record(name, required(id+1, "key", `"int"`), required(id+2, "value", of))))
}

var listSchema = record("manifest_file",
	required(500, "manifest_path", `"string"`), required(501, "manifest_length", `"long"`), required(502, "partition_spec_id", `"int"`),
	required(517, "content", `"int"`), required(515, "sequence_number", `"long"`), required(503, "added_snapshot_id", `"long"`),
	optional(504, "added_data_files_count", `"int"`), required(505, "existing_files_count", `"int"`),
	optional(507, "partitions", array(record("r508", required(509, "contains_null", `"boolean"`), optional(518, "contains_nan", `"boolean"`),
		optional(510, "lower_bound", `"bytes"`), optional(511, "upper_bound", `"bytes"`)))))

func entrySchema(partition []string) string {
	return record("manifest_entry", required(0, "status", `"int"`), optional(1, "snapshot_id", `"long"`), optional(3, "sequence_number", `"long"`),
		required(2, "data_file", record("r2",
			required(134, "content", `"int"`), required(100, "file_path", `"string"`), required(101, "file_format", `"string"`),
			required(102, "partition", record("r102", partition...)), required(103, "record_count", `"long"`), required(104, "file_size_in_bytes", `"long"`),
			metrics(110, "null_value_counts", `"long"`), metrics(137, "nan_value_counts", `"long"`),
			metrics(125, "lower_bounds", `"bytes"`), metrics(128, "upper_bounds", `"bytes"`),
			optional(131, "key_metadata", `"bytes"`), optional(135, "equality_ids", array(`"int"`)), optional(143, "referenced_data_file", `"string"`),
			optional(144, "content_offset", `"long"`), optional(145, "content_size_in_bytes", `"long"`))))
}

// manifest writes one, of files of one spec, and returns its entry in the list.
// A partition's values are the model's, or int32s.
func (t *Table) manifest(files []*File) Object {
	first := files[0]
	var partition []string
	summaries := []Object{}
	for i := range first.Partition {
		of, summary := summarize(files, i)
		partition, summaries = append(partition, optional(partitionID(first.Spec, i), fmt.Sprint("p", i), of)), append(summaries, summary)
	}
	var entries []Object
	live := 0
	for _, f := range files {
		entry, fields, values := maps.Clone(f.Entry), maps.Clone(f.Fields), Object{}
		for i, value := range f.Partition {
			if _, ok := value.(decimal128.Num); ok {
				value = Bytes(value, nil)
			}
			values[fmt.Sprint("p", i)] = value
		}
		fields["partition"], entry["data_file"] = values, fields
		entries = append(entries, entry)
		if entry["status"] != 2 {
			live++
		}
	}
	name, content := fmt.Sprintf("/metadata/m%d.avro", len(t.manifests)), t.encode(entrySchema(partition), entries)
	t.Write(name, content)
	return Object{"manifest_path": t.Location + name, "manifest_length": len(content), "partition_spec_id": first.Spec,
		"content": min(first.Fields["content"].(int), 1), "sequence_number": t.snapshots, "added_snapshot_id": 100 + t.snapshots,
		"added_data_files_count": live, "existing_files_count": 0, "partitions": summaries}
}

// summarize returns the Avro type of a partition's ith field, and its field_summary.
func summarize(files []*File, i int) (string, Object) {
	of, stored := `"int"`, arrow.PrimitiveTypes.Int64
	values := make([]any, len(files))
	for n, f := range files {
		values[n] = f.Partition[i]
		switch v := values[n].(type) {
		case int32:
			values[n], stored = int64(v), arrow.PrimitiveTypes.Int32
		case int64:
			of = `"long"`
		case float64:
			of = `"double"`
		case bool:
			of = `"boolean"`
		case string, decimal128.Num:
			of = `"bytes"`
		}
	}
	others, nulls, nans := census(values)
	summary := Object{"contains_null": nulls > 0, "contains_nan": nans > 0}
	if len(others) > 0 {
		summary["lower_bound"], summary["upper_bound"] = Bytes(slices.MinFunc(others, model.Compare), stored), Bytes(slices.MaxFunc(others, model.Compare), stored)
	}
	return of, summary
}
