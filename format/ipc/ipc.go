// Package ipc reads and writes Arrow IPC streams and files (also known as Feather version 2).
//
// The reader takes only the buffers of the wanted columns, and checks every length, offset and
// dictionary index before it hands them on. String and binary views are read as plain strings and
// binaries, and extension types as their storage.
package ipc

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

// Format reads Arrow IPC streams and files, whose buffers may be compressed with LZ4 or Zstandard,
// and which may be compressed as a whole with gzip or Zstandard.
type Format struct{}

var le = binary.LittleEndian

// Name returns "arrow".
func (Format) Name() string { return "arrow" }

// Extensions returns ".arrow", ".arrows", ".feather" and ".ipc", each also with the endings of compressed files.
func (Format) Extensions() []string { return input.Extensions(".arrow", ".arrows", ".feather", ".ipc") }

// Recognizes reports whether head starts an Arrow file or stream.
func (Format) Recognizes(head []byte) bool {
	head = input.Peek(head)
	return bytes.HasPrefix(head, []byte(ipcmeta.Magic+"\x00\x00")) || len(head) >= 8 && le.Uint32(head) == ipcmeta.Continuation ||
		startsUnmarkedStream(head)
}

// startsUnmarkedStream recognizes a stream from before version 0.15, which has no mark to go by:
// only a length, and then a message that must be a schema.
func startsUnmarkedStream(head []byte) bool {
	if len(head) < 8 || le.Uint32(head)%4 != 0 {
		return false
	}
	metadata := head[4:]
	root := ipcmeta.RootTable(metadata[:min(int64(len(metadata)), int64(le.Uint32(head)))])
	return root.Number(ipcmeta.MessageKind, 1) == ipcmeta.KindSchema && root.Number(ipcmeta.MessageVersion, 2) <= ipcmeta.Version5 &&
		root.Number(ipcmeta.MessageBodyBytes, 8) == 0 && root.Table(ipcmeta.MessageHeader).Present() && !root.Damaged()
}

// Open reads the schema and the header of every message.
func (Format) Open(ctx context.Context, src format.Source, opts format.OpenOptions) (format.File, error) {
	f, err := open(ctx, src, opts)
	if err != nil {
		return nil, input.At(src.Path, err)
	}
	return f, nil
}

func corrupt(message string, args ...any) error {
	return fmt.Errorf("%w: %s", format.ErrCorrupt, fmt.Sprintf(message, args...))
}
