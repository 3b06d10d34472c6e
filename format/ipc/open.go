package ipc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/internal/input"
	"github.com/dsscan/dsscan/internal/schema/ipcmeta"
)

// A file is the index of a stream or a file.
type file struct {
	src     format.Source
	stored  []arrow.Field
	nodes   []ipcmeta.Node
	schema  *arrow.Schema
	groups  []format.RowGroup
	batches [][]batch // of each row group

	dictionaries    dictionaries // those in force at the end of what has been indexed
	shared          bool         // a batch refers to dictionaries, so it is copied before a change
	dictionaryBytes int64
}

// dictionaries holds the dictionary in force for each id.
type dictionaries map[int64]*dictionary

// A dictionary is a message and all its deltas. Earlier batches get the later deltas too, which
// change none of their values, so that it is put together once and not for each batch.
type dictionary struct {
	offsets []int64
	bytes   int64
}

type batch struct {
	offset       int64
	dictionaries dictionaries
}

// A message is an encapsulated message's metadata, and the place of its body.
type message struct {
	kind, version int64
	header        ipcmeta.Table
	body          input.Span
}

// groupBytes is the size from which a run of batches is a row group.
const groupBytes = 4 << 20

// readMessage returns io.EOF, and where the stream ends, for an end-of-stream mark.
func readMessage(h format.Handle, at int64) (m message, err error) {
	var length uint32
	for range 2 { // before version 0.15, no continuation mark came first
		var word [4]byte
		if at < 0 || at > h.Size()-4 {
			return m, errCutShort
		}
		if err := input.ReadAt(h, word[:], at); err != nil {
			return m, err
		}
		length, at = le.Uint32(word[:]), at+4
		if length != ipcmeta.Continuation {
			break
		}
	}
	if length == 0 {
		return message{body: input.Span{End: at}}, io.EOF
	}
	if int64(length) > h.Size()-at {
		return m, errCutShort
	}
	metadata := make([]byte, length)
	if err := input.ReadAt(h, metadata, at); err != nil {
		return m, err
	}
	root, start := ipcmeta.RootTable(metadata), at+int64(length)
	size := root.Number(ipcmeta.MessageBodyBytes, 8)
	m = message{
		kind: root.Number(ipcmeta.MessageKind, 1), version: root.Number(ipcmeta.MessageVersion, 2),
		header: root.Table(ipcmeta.MessageHeader), body: input.Span{Start: start, End: start + size},
	}
	switch {
	case root.Damaged() || size < 0 || !m.header.Present():
		return m, corrupt("the message at byte %d is damaged", at)
	case size > h.Size()-start:
		return m, errCutShort
	case m.version < ipcmeta.Version4:
		return m, fmt.Errorf("%w: Arrow metadata from before version 0.8", format.ErrUnsupported)
	}
	return m, nil
}

var errCutShort = corrupt("it is cut short, or is not Arrow IPC")

func open(ctx context.Context, src format.Source, opts format.OpenOptions) (*file, error) {
	src, err := input.Decompress(ctx, src, input.SharedSpool(opts.TempDir))
	if err != nil {
		return nil, err
	}
	h, err := src.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	head := make([]byte, min(h.Size(), int64(len(ipcmeta.Magic))))
	if err := input.ReadAt(h, head, 0); err != nil {
		return nil, err
	}
	f := &file{src: src, dictionaries: dictionaries{}}
	switch {
	case string(head) == ipcmeta.Magic:
		return f, f.indexFile(ctx, h)
	case string(head[:min(4, len(head))]) == "FEA1":
		return nil, fmt.Errorf("%w: Feather version 1", format.ErrUnsupported)
	}
	return f, f.indexStream(ctx, h)
}

func (f *file) setSchema(t ipcmeta.Table) error {
	stored, nodes, err := ipcmeta.Schema(t)
	if err != nil {
		return err
	}
	f.stored, f.nodes = stored.Fields(), nodes
	fields, names := ipcmeta.MapFields(f.stored, asRead), make([]string, len(nodes))
	for i, field := range fields {
		names[i] = field.Name
	}
	for i, name := range input.DistinctNames(names) {
		fields[i].Name = name
	}
	metadata := stored.Metadata()
	f.schema = arrow.NewSchema(fields, &metadata)
	return nil
}

func (f *file) indexStream(ctx context.Context, h format.Handle) error {
	m, err := readMessage(h, 0)
	if errors.Is(err, io.EOF) || err == nil && m.kind != ipcmeta.KindSchema {
		return corrupt("it does not start with an Arrow schema")
	} else if err != nil {
		return err
	}
	if err := f.setSchema(m.header); err != nil {
		return err
	}
	for at := m.body.End; at < h.Size(); at = m.body.End {
		if err := ctx.Err(); err != nil {
			return err
		}
		if m, err = readMessage(h, at); errors.Is(err, io.EOF) {
			if m.body.End < h.Size() {
				return corrupt("%d bytes follow the end of the stream; give joined streams as separate files", h.Size()-m.body.End)
			}
			break
		} else if err != nil {
			return err
		}
		if err := f.add(m, at); err != nil {
			return err
		}
	}
	return nil
}

func (f *file) indexFile(ctx context.Context, h format.Handle) error {
	var tail [4 + len(ipcmeta.Magic)]byte
	end := h.Size() - int64(len(tail))
	if end < 8 {
		return errCutShort
	}
	if err := input.ReadAt(h, tail[:], end); err != nil {
		return err
	}
	length := int64(le.Uint32(tail[:]))
	if string(tail[4:]) != ipcmeta.Magic || length > end {
		return errCutShort
	}
	metadata := make([]byte, length)
	if err := input.ReadAt(h, metadata, end-length); err != nil {
		return err
	}
	footer := ipcmeta.RootTable(metadata)
	lists := [...][]byte{footer.Packed(ipcmeta.FooterDictionaries, ipcmeta.BlockBytes), footer.Packed(ipcmeta.FooterBatches, ipcmeta.BlockBytes)}
	if err := f.setSchema(footer.Table(ipcmeta.FooterSchema)); err != nil {
		return err
	}
	unlisted := h.Size() // a footer could list one message many times
	for _, blocks := range lists {
		for ; len(blocks) > 0; blocks = blocks[ipcmeta.BlockBytes:] {
			at := int64(le.Uint64(blocks))
			m, err := readMessage(h, at)
			unlisted -= m.body.End - at
			if errors.Is(err, io.EOF) || err == nil && unlisted < 0 {
				return corrupt("the footer lists a batch that is not there")
			}
			if err == nil {
				err = errors.Join(ctx.Err(), f.add(m, at))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// add indexes the message at an offset.
func (f *file) add(m message, at int64) error {
	size := m.body.End - at
	switch m.kind {
	case ipcmeta.KindDictionary:
		id := m.header.Number(ipcmeta.DictionaryID, 8)
		if f.dictionaries[id] == nil || m.header.Number(ipcmeta.DictionaryIsDelta, 1) == 0 {
			if f.shared {
				f.dictionaries, f.shared = maps.Clone(f.dictionaries), false
			}
			f.dictionaries[id] = new(dictionary)
		}
		d := f.dictionaries[id]
		d.offsets, d.bytes = append(d.offsets, at), d.bytes+size
		f.dictionaryBytes = max(f.dictionaryBytes, d.bytes)
		if len(f.dictionaries) > maxDictionaries {
			return fmt.Errorf("%w: more than %d dictionaries", format.ErrLimit, maxDictionaries)
		}
	case ipcmeta.KindBatch:
		rows := m.header.Number(ipcmeta.BatchRows, 8)
		if rows < 0 || rows > math.MaxInt32 {
			return corrupt("a batch claims %d rows", rows)
		}
		// Each row group decodes its dictionaries, so it should be no smaller than they are.
		if n := len(f.groups); rows > 0 && (n == 0 || f.groups[n-1].Bytes >= max(groupBytes, f.dictionaryBytes)) {
			f.groups, f.batches = append(f.groups, format.RowGroup{}), append(f.batches, nil)
		}
		if last := len(f.groups) - 1; rows > 0 {
			f.groups[last].Rows += rows
			f.groups[last].Bytes += size
			f.batches[last], f.shared = append(f.batches[last], batch{at, f.dictionaries}), true
		}
	default:
		return corrupt("the message at byte %d is neither a batch nor a dictionary", at)
	}
	if m.header.Damaged() {
		return corrupt("the message at byte %d is damaged", at)
	}
	return nil
}

const maxDictionaries = 1 << 14
