package shuffle

import (
	"bytes"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	arrowipc "github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/ipc"
)

// EncodeSchema returns an Arrow IPC stream of no rows.
func EncodeSchema(schema *arrow.Schema) ([]byte, error) {
	var stream bytes.Buffer
	err := arrowipc.NewWriter(&stream, arrowipc.WithSchema(schema)).Close()
	return stream.Bytes(), err
}

// DecodeSchema gives an extension type as its storage, as the formats do, whatever this program has registered.
func DecodeSchema(stream []byte) (*arrow.Schema, error) {
	if bytes.Contains(stream, []byte(arrowipc.ExtensionTypeKeyName)) {
		open := func(context.Context) (format.Handle, error) { return memoryHandle{bytes.NewReader(stream)}, nil }
		file, err := ipc.Format{}.Open(context.Background(), format.Source{Path: "a schema", Open: open}, format.OpenOptions{})
		if err != nil {
			return nil, err
		}
		return file.Schema(), nil
	}
	reader, err := arrowipc.NewReader(bytes.NewReader(stream))
	if err != nil {
		return nil, err
	}
	defer reader.Release()
	return reader.Schema(), nil
}

type memoryHandle struct{ *bytes.Reader }

func (memoryHandle) Close() error { return nil }
