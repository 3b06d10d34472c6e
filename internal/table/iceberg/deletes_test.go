package iceberg

import (
	"testing"

	"github.com/dsscan/dsscan/internal/table"
	it "github.com/dsscan/dsscan/internal/testing/icebergtest"
)

func TestPositionsApplyFromTheirOwnCommitOn(t *testing.T) {
	log := newLog()
	a, b, later := log.Data(numbers(0, 1, 2)), log.Data(numbers(3, 4)), log.Data(numbers(5))
	log.Commit(a, b, log.Positions([]row{{a.Location, int64(0)}, {b.Location, int64(1)}, {later.Location, int64(0)}}))
	log.Commit(later, log.Positions([]row{{a.Location, int64(2)}}))
	expect(t, log, "", "[[1] [3] [5]]")
	log.Commit(log.Vector(a, 1)) // it stands for all of a's
	expect(t, log, "", "[[0] [2] [3] [5]]")
}

func TestValuesDeleteOnlyOlderRowsOfTheirPartition(t *testing.T) {
	log := newLog(it.Field(1, "n", "long"), it.Field(2, "part", "int"))
	parted := log.SetSpec(it.Partitioner{Source: 2, Transform: "identity"})
	log.Commit(log.Data(numbers(1, 2, 3), int32(0)), log.Data(numbers(1, 2, 3), int32(1)))
	log.Commit(log.Equality(numbers(1), []int{1}, int32(0)), log.Data(numbers(1), int32(0)))
	expect(t, log, "", "[[2 0] [3 0] [1 1] [2 1] [3 1] [1 0]]")

	log.SetSpec(it.Partitioner{Source: 2, Transform: "void"})
	// The files lack the partition's column, and the bounds of the other column must not rule the deletes out.
	log.Commit(log.Equality(numbers(2), []int{1}, nil), log.Equality(it.Rows("n:int64, part:int32", []int{1, 2}, row{int64(99), int64(1)}), []int{2}, nil))
	expect(t, log, "n < 9", "[[3 0] [1 0]]")

	rewritten := log.Data(numbers(2, 7), int32(0)) // a compaction keeps its rows' age
	rewritten.Spec, rewritten.Entry = parted, it.Object{"status": 0, "sequence_number": 1}
	log.Commit(rewritten)
	expect(t, log, "", "[[3 0] [1 0] [7 0]]")
}

func TestValuesMatchNullsDefaultsAndDroppedColumns(t *testing.T) {
	log := newLog(it.Field(1, "n", "long"), it.Field(2, "key", "int"), it.Field(3, "s", it.Struct(it.Field(4, "x", "string"))), it.Default(it.Field(5, "ok", "boolean"), true))
	const columns = "n:int64, key:int32, s:struct<x:string>"
	log.Commit(log.Data(it.Rows(columns, []int{1, 2, 3, 4},
		row{int64(1), int64(1), []any{""}}, row{int64(2), nil, nil}, row{int64(3), nil, []any{nil}}, row{int64(4), nil, []any{""}}, row{int64(5), int64(5), nil})))
	log.SetSchema(it.Field(1, "n", "long"), it.Field(2, "key", "long"), it.Field(3, "s", it.Struct(it.Field(4, "x", "string"))), it.Default(it.Field(5, "ok", "boolean"), true))
	log.Commit(
		log.Equality(it.Rows("key:int64, s:struct<x:string>", []int{2, 3, 4}, row{nil, nil}), []int{4, 2}),
		log.Equality(it.Rows("key:int64, ok:bool", []int{2, 5}, row{int64(5), true}, row{int64(1), false}, row{nil, nil}), []int{2, 5}))
	log.SetSchema(it.Field(1, "key", "long"))
	log.Save()
	expect(t, log, "", "[[1] [4]]")
}

func TestDeletesOfOtherFilesAreNotRead(t *testing.T) {
	log := newLog()
	a, b := log.Data(numbers(1, 2)), log.Data(numbers(3, 4))
	log.Commit(a, b)
	others := []*it.File{log.Equality(numbers(3), []int{1}), log.Positions([]row{{b.Location, int64(0)}}), log.Vector(b, 1)}
	log.Commit(append(others, log.Equality(numbers(1), []int{1}))...)
	for _, f := range others {
		must(0, log.FS.Remove(f.Path))
	}
	if got := must(scanOf(must(open(log, table.Options{})), "n < 3", false).Count(t.Context())); got != 1 {
		t.Errorf("%d rows", got)
	}
}
