package ipcmeta

import (
	"bytes"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/dsscan/dsscan/format"
)

func TestDecodeSchema(t *testing.T) {
	metadata := arrow.MetadataFrom(map[string]string{"k": "v"})
	want := arrow.NewSchema([]arrow.Field{{Name: "a", Type: arrow.MapOf(arrow.BinaryTypes.String, arrow.FixedWidthTypes.Timestamp_ms)}}, &metadata)
	var stream bytes.Buffer
	if err := ipc.NewWriter(&stream, ipc.WithSchema(want)).Close(); err != nil {
		t.Fatal(err)
	}
	got, err := DecodeSchema(stream.Bytes())
	if err != nil || !got.Equal(want) || !got.Metadata().Equal(metadata) {
		t.Fatalf("got %v, %v", got, err)
	}
	for n := range stream.Len() / 2 {
		if _, err := DecodeSchema(stream.Bytes()[:n]); !errors.Is(err, format.ErrCorrupt) {
			t.Fatalf("cut to %d bytes: %v", n, err)
		}
	}
}

// Fifty structs that each list the next one twice are a few bytes, and 2^50 fields.
func TestSharedChildrenAreRefused(t *testing.T) {
	const typeStruct = 13
	b := flatbuffers.NewBuilder(0)
	b.StartVector(4, 0, 4)
	fields := b.EndVector(0)
	for range 50 {
		b.StartObject(fieldChildren + 1)
		b.PrependByteSlot(fieldKind, typeStruct, 0)
		b.PrependUOffsetTSlot(fieldChildren, fields, 0)
		field := b.EndObject()
		fields = b.CreateVectorOfTables([]flatbuffers.UOffsetT{field, field})
	}
	b.StartObject(schemaFields + 1)
	b.PrependUOffsetTSlot(schemaFields, fields, 0)
	b.Finish(b.EndObject())
	if _, _, err := Schema(RootTable(b.FinishedBytes())); !errors.Is(err, format.ErrCorrupt) {
		t.Fatal(err)
	}
}
