// Package ipcmeta reads and writes the FlatBuffers metadata of Arrow IPC. Reading is safe on any bytes.
package ipcmeta

import (
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"
)

// The field numbers of the tables in Arrow's Message.fbs, Schema.fbs and File.fbs.
const (
	MessageVersion, MessageKind, MessageHeader, MessageBodyBytes = 0, 1, 2, 3

	BatchRows, BatchNodes, BatchBuffers, BatchCompression, BatchVariadic = 0, 1, 2, 3, 4

	DictionaryID, DictionaryBatch, DictionaryIsDelta = 0, 1, 2

	FooterVersion, FooterSchema, FooterDictionaries, FooterBatches = 0, 1, 2, 3

	schemaEndianness, schemaFields, schemaMetadata = 0, 1, 2

	fieldName, fieldKind, fieldType, fieldDictionary, fieldChildren, fieldMetadata = 0, 2, 3, 4, 5, 6
)

// The kinds of message.
const (
	KindSchema     = 1
	KindDictionary = 2
	KindBatch      = 3
)

// Versions of the metadata, marks, and the sizes of structs.
const (
	Version4 = 3
	Version5 = 4

	Magic        = "ARROW1"
	Continuation = 0xFFFFFFFF

	SpanBytes  = 16 // a FieldNode or a Buffer
	BlockBytes = 24 // a Block
)

var le = binary.LittleEndian

// A Table is a FlatBuffers table in bytes that may be damaged. Whatever points outside them reads
// as absent, and sets damaged.
type Table struct {
	*document
	at int // 0 if the table is absent
}

type document struct {
	bytes   []byte
	damaged bool
}

// RootTable returns the table that a FlatBuffer starts with.
func RootTable(bytes []byte) Table {
	d := &document{bytes: bytes}
	return Table{d, d.follow(0)}
}

// unsigned reads a little-endian number of width bytes.
func (d *document) unsigned(at, width int) uint64 {
	if at < 0 || at > len(d.bytes)-width {
		d.damaged = true
		return 0
	}
	var word [8]byte
	copy(word[:], d.bytes[at:at+width])
	return le.Uint64(word[:])
}

// follow returns what the offset at a position points to, or 0.
func (d *document) follow(at int) int {
	offset := d.unsigned(at, 4)
	if offset == 0 || offset >= uint64(len(d.bytes)-at) {
		d.damaged = true
		return 0
	}
	return at + int(offset)
}

// Damaged reports whether anything read so far, in any table of the same bytes, was out of bounds.
func (t Table) Damaged() bool { return t.damaged }

// Present reports whether the table is there.
func (t Table) Present() bool { return t.at != 0 }

// position returns where a field is, or 0 if it is absent.
func (t Table) position(field int) int {
	if t.at == 0 {
		return 0
	}
	vtable := t.at - int(int32(t.unsigned(t.at, 4)))
	if entry := 4 + 2*field; entry < int(t.unsigned(vtable, 2)) {
		if offset := int(t.unsigned(vtable+entry, 2)); offset != 0 {
			return t.at + offset
		}
	}
	return 0
}

// Number returns an integer field of width bytes, or 0.
func (t Table) Number(field, width int) int64 {
	if at := t.position(field); at != 0 {
		return int64(t.unsigned(at, width))
	}
	return 0
}

// Table returns a field that is a table.
func (t Table) Table(field int) Table {
	if at := t.position(field); at != 0 {
		return Table{t.document, t.follow(at)}
	}
	return Table{t.document, 0}
}

// vector returns where the elements of a vector start, and their number.
func (t Table) vector(field, width int) (start, n int) {
	at := t.Table(field).at
	if at == 0 {
		return 0, 0
	}
	length := t.unsigned(at, 4)
	if t.damaged || length*uint64(width) > uint64(len(t.bytes)-at-4) {
		t.damaged = true
		return 0, 0
	}
	return at + 4, int(length)
}

// Packed returns the bytes of a vector of structs or numbers.
func (t Table) Packed(field, width int) []byte {
	start, n := t.vector(field, width)
	return t.bytes[start : start+n*width]
}

// tables yields the elements of a vector of tables.
func (t Table) tables(field int) func(yield func(Table) bool) {
	return func(yield func(Table) bool) {
		start, n := t.vector(field, 4)
		for i := 0; i < n && !t.damaged && yield(Table{t.document, t.follow(start + 4*i)}); i++ {
		}
	}
}

// Embed copies a table, with all of its document, into b. Offsets are relative, so they still hold.
// This moves tables between messages and footers without decoding them.
func Embed(b *flatbuffers.Builder, t Table) flatbuffers.UOffsetT {
	b.Prep(8, len(t.bytes))
	return b.CreateByteVector(t.bytes) - 4 - flatbuffers.UOffsetT(t.at)
}

// StructVector adds a vector of structs, each of width bytes and made of 64-bit words.
func StructVector(b *flatbuffers.Builder, words []int64, width int) flatbuffers.UOffsetT {
	n := len(words) * 8 / width
	b.StartVector(width, n, 8)
	for i := len(words) - 1; i >= 0; i-- {
		b.PlaceInt64(words[i])
	}
	return b.EndVector(n)
}

// FinishMessage puts a Message around a header, and returns its bytes, which b owns.
func FinishMessage(b *flatbuffers.Builder, kind byte, header flatbuffers.UOffsetT, bodyBytes int64) []byte {
	b.StartObject(4)
	b.PrependInt64Slot(MessageBodyBytes, bodyBytes, 0)
	b.PrependUOffsetTSlot(MessageHeader, header, 0)
	b.PrependInt16Slot(MessageVersion, Version5, 0)
	b.PrependByteSlot(MessageKind, kind, 0)
	b.Finish(b.EndObject())
	return b.FinishedBytes()
}
