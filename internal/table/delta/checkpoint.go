package delta

import (
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/mem"
	"github.com/dsscan/dsscan/internal/store/paths"
	"github.com/dsscan/dsscan/internal/table"
)

const (
	batchRows = 2048
	// leastPieceRows makes a piece of a row group worth the dictionaries that each decodes again.
	leastPieceRows = 16 << 10
)

// A parquetFile is a checkpoint, a part of one, or a sidecar. It has a column for each kind of action.
type parquetFile struct {
	path string
	format.Pushdown
}

func (l *logDir) openParquet(ctx context.Context, files []logFile) ([]*parquetFile, error) {
	opened := make([]*parquetFile, len(files))
	return opened, l.each(ctx, len(files), func(ctx context.Context, i int) error {
		file, err := l.root.OpenParquet(ctx, files[i].path, files[i].size)
		if err == nil {
			opened[i] = &parquetFile{files[i].path, file.(format.Pushdown)}
		}
		return err
	})
}

// openCheckpoint adds a checkpoint's parts and sidecars to a state, and what its commits have not said.
func (l *logDir) openCheckpoint(ctx context.Context, s *state, files []logFile) (err error) {
	if s.checkpoint, err = l.openParquet(ctx, files); err != nil {
		return err
	}
	wanted := [][]string{{"sidecar", "path"}, {"sidecar", "sizeInBytes"}}
	if s.protocol == nil {
		wanted = append(wanted, []string{"protocol"})
	}
	if s.metadata == nil {
		wanted = append(wanted, []string{"metaData"})
	}
	headers := make([]header, len(files))
	err = l.each(ctx, len(files), func(ctx context.Context, i int) error { return s.checkpoint[i].readHeader(ctx, &headers[i], wanted) })
	if err != nil {
		return err
	}
	var whole header
	for _, h := range append(headers, s.header) {
		whole.overlay(h)
	}
	s.header = whole
	sidecars := make([]logFile, len(s.sidecars))
	for i, named := range s.sidecars {
		if _, absolute := table.Normal(named.Path); !absolute {
			named.Path = LogName + "/_sidecars/" + named.Path
		}
		sidecars[i].size = named.SizeInBytes
		if sidecars[i].path, err = l.root.ResolveURI(named.Path); err != nil {
			return err
		}
	}
	opened, err := l.openParquet(ctx, sidecars)
	s.checkpoint = append(s.checkpoint, opened...)
	return err
}

// readHeader goes by way of JSON, which costs nothing for so few rows.
func (f *parquetFile) readHeader(ctx context.Context, h *header, wanted [][]string) error {
	request := &format.Request{Schema: column.Prune(f.Schema(), wanted), BatchRows: batchRows, Allocator: mem.Recycler}
	if request.Schema.NumFields() == 0 {
		return nil
	}
	for group := range f.RowGroups() {
		_, err := f.Read(ctx, group, request, func(batch arrow.RecordBatch) error {
			for i, actions := range batch.Columns() {
				spell := cell.JSONFormatter(actions)
				for row := range actions.Len() {
					if actions.IsNull(row) {
						continue
					}
					if err := h.add(batch.ColumnName(i), spell(nil, row)); err != nil {
						return table.Corruptf(f.path, "%v", err)
					}
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// A parquetPiece is some rows of a row group.
type parquetPiece struct {
	*parquetFile
	group      int
	start, end int64
	firstRow   int64 // of the group, in the file
}

// cutParquet divides a long row group among the threads, unless each would have to fetch it all.
func cutParquet(files []*parquetFile, threads int) (pieces []parquetPiece) {
	for _, f := range files {
		var firstRow int64
		for group, g := range f.RowGroups() {
			step := max(g.Rows/int64(threads)+1, leastPieceRows)
			if paths.IsURL(f.path) {
				step = g.Rows
			}
			for start := int64(0); start < g.Rows; start += step {
				pieces = append(pieces, parquetPiece{f, group, start, min(start+step, g.Rows), firstRow})
			}
			firstRow += g.Rows
		}
	}
	return pieces
}

// addType is what is read of an add action, however its writer stored it.
func addType() *arrow.StructType {
	text, integer := arrow.BinaryTypes.String, arrow.PrimitiveTypes.Int64
	return arrow.StructOf(
		nullable("path", text), nullable("size", integer), nullable("modificationTime", integer), nullable("stats", text),
		nullable("partitionValues", arrow.MapOf(text, text)),
		nullable("deletionVector", arrow.StructOf(
			nullable("storageType", text), nullable("pathOrInlineDv", text),
			nullable("offset", integer), nullable("sizeInBytes", integer), nullable("cardinality", integer),
		)),
	)
}

func nullable(name string, t arrow.DataType) arrow.Field {
	return arrow.Field{Name: name, Type: t, Nullable: true}
}

const parsedStats = "stats_parsed"

// request asks for the statistics as text where the checkpoint has them so, and else as a struct.
func (f *parquetFile) request(s *schema) *arrow.Schema {
	wanted := [][]string{{"add", "path"}, {"add", "size"}, {"add", "modificationTime"}, {"add", "deletionVector"}}
	if len(s.keys) > 0 {
		wanted = append(wanted, []string{"add", "partitionValues"})
	}
	stats := []string{"add", "stats"}
	if !s.statsAsText || !f.has(stats) {
		wanted = append(wanted, []string{"add", parsedStats})
	}
	return column.Prune(f.Schema(), append(wanted, stats))
}

func (f *parquetFile) has(path []string) bool {
	adds, _ := f.Schema().FieldsByName(path[0])
	return slices.ContainsFunc(adds, func(add arrow.Field) bool {
		record, ok := add.Type.(*arrow.StructType)
		return ok && len(record.FieldIndices(path[1])) > 0
	})
}

// eachAction visits the piece's adds, since a checkpoint's removes are only for those who vacuum.
// The action lasts only as long as the call.
func (p parquetPiece) eachAction(ctx context.Context, s *schema, visit func(*fileAction) error) error {
	request := &format.ScanRequest{Request: format.Request{Schema: p.request(s), BatchRows: batchRows, Allocator: mem.Recycler}, Start: p.start, End: p.end}
	if request.Schema.NumFields() == 0 {
		return nil
	}
	firstRow, t := p.firstRow+p.start, addType()
	_, err := p.Scan(ctx, p.group, request, func(batch arrow.RecordBatch) error {
		adds, err := column.Convert(mem.Recycler, batch.Column(0), t)
		if err != nil {
			return table.Corruptf(p.path, "its add actions: %v", err)
		}
		defer adds.Release()
		if row, err := eachAdd(adds.(*array.Struct), statsOf(batch.Column(0)), s, visit); err != nil {
			return inAction(err, p.path, "in row", firstRow+int64(row)+1)
		}
		firstRow += batch.NumRows()
		return nil
	})
	return err
}

// statsOf spells the statistics that are stored as a struct. It is nil if there are none.
func statsOf(stored arrow.Array) cell.Appender {
	if adds, ok := stored.(*array.Struct); ok {
		if i, found := adds.DataType().(*arrow.StructType).FieldIdx(parsedStats); found {
			return cell.JSONFormatter(adds.Field(i))
		}
	}
	return nil
}

// eachAdd takes an array of [addType].
func eachAdd(adds *array.Struct, spellStats cell.Appender, s *schema, visit func(*fileAction) error) (row int, err error) {
	partitions, vectors := adds.Field(4).(*array.Map), adds.Field(5).(*array.Struct)
	var spelled []byte
	a := &fileAction{partition: make([]string, len(s.keys)), stats: func() string {
		if text := textAt(adds.Field(3), row); text != "" || spellStats == nil {
			return text
		}
		spelled = spellStats(spelled[:0], row)
		return asString(spelled)
	}}
	for ; row < adds.Len(); row++ {
		if adds.IsNull(row) {
			continue
		}
		a.file = file{uri: textAt(adds.Field(0), row), size: integerAt(adds.Field(1), row, -1), modified: integerAt(adds.Field(2), row, 0)}
		if vectors.IsValid(row) && textAt(vectors.Field(0), row)+textAt(vectors.Field(1), row) != "" { // delta-rs has stored none as empty fields
			a.vector = vector{true, textAt(vectors.Field(0), row), textAt(vectors.Field(1), row),
				integerAt(vectors.Field(2), row, 0), integerAt(vectors.Field(3), row, 0), integerAt(vectors.Field(4), row, 0)}
		}
		clear(a.partition)
		for entry, end := partitions.ValueOffsets(row); entry < end; entry++ {
			if i := s.keyIndex(textAt(partitions.Keys(), int(entry))); i >= 0 {
				a.partition[i] = textAt(partitions.Items(), int(entry))
			}
		}
		if err := visit(a); err != nil {
			return row, err
		}
	}
	return row, nil
}

func textAt(arr arrow.Array, row int) string {
	if texts := arr.(*array.String); texts.IsValid(row) {
		return texts.Value(row)
	}
	return ""
}

func integerAt(arr arrow.Array, row int, ifNull int64) int64 {
	if integers := arr.(*array.Int64); integers.IsValid(row) {
		return integers.Value(row)
	}
	return ifNull
}
