package exec_test

import (
	"testing"

	"github.com/dsscan/dsscan/exec"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/testing/model"
)

func TestAUnionOfUUIDsHoldsUUIDs(t *testing.T) {
	_, from := newJoinRunner(t, model.Rand(1), exec.Options{})
	for _, c := range [][3]string{
		{"uuid", "uuid", "uuid"},
		{"uuid", "null", "uuid"},
		{"uuid", "fixed_size_binary[16]", "fixed_size_binary[16]"},
		{"list<uuid>", "list<null>", "list<uuid>"},
		{"map<uuid, int8>", "map<uuid, int16>", "map<uuid, int16>"},
	} {
		for first := range 2 {
			schema, err := from(emptyTable(t, "u:"+c[first])).Union(from(emptyTable(t, "u:"+c[1-first]))).Schema(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			if got := cell.FieldTypeName(schema.Field(0)); got != c[2] {
				t.Errorf("%s and %s make %s, want %s", c[first], c[1-first], got, c[2])
			}
		}
	}
}
