package meta

// Footer is a file's metadata.
type Footer struct {
	// The schema and the key-value pairs stay encoded, since a dataset's files mostly share them.
	// See [DecodeSchema] and [DecodeKeyValues].
	Schema, KeyValues []byte

	RowGroups []RowGroup
	CreatedBy string
	Orders    []Order // one for each leaf, or none
}

// RowGroup is a run of rows, with one chunk for each leaf of the schema.
type RowGroup struct {
	Rows     int64
	Outlines []Outline
	Sorting  []byte // the columns that its rows are said to be sorted by, encoded; may be nil

	encoded []byte
}

// An Outline is what is known of every chunk. The rest stays encoded, since a query needs few of a wide file's.
type Outline struct {
	Values, Bytes, UncompressedBytes int64
	Type                             Type
	Encrypted, HasBloom              bool

	start uint32 // in its encoded row group
}

// Chunk decodes a leaf's chunk.
func (g *RowGroup) Chunk(leaf int) *Chunk {
	c := new(Chunk)
	r := reader{data: g.encoded, pos: int(g.Outlines[leaf].start), tag: tStruct}
	r.chunk(c)
	return c
}

// Chunks decodes them all.
func (g *RowGroup) Chunks() []Chunk {
	chunks := make([]Chunk, len(g.Outlines))
	for leaf := range chunks {
		chunks[leaf] = *g.Chunk(leaf)
	}
	return chunks
}

// An Extent is a part of the file. An Offset of 0 or less means that there is none.
type Extent struct{ Offset, Length int64 }

// Chunk is one column of one row group.
type Chunk struct {
	Type              Type
	Codec             Codec
	Encodings         uint32 // bit e is set for each Encoding e of the values or the levels
	Values            int64  // nulls included
	Bytes             int64
	UncompressedBytes int64
	DataOffset        int64
	DictionaryOffset  int64
	Stats             Statistics

	// The data pages of each sort; both are 0 if the writer did not count them.
	DictionaryPages, OtherPages int64

	OffsetIndex, ColumnIndex, Bloom Extent

	Encrypted bool
	Elsewhere bool // the pages are in another file
}

// Start returns the offset of the chunk's first page.
func (c *Chunk) Start() int64 {
	if c.DictionaryOffset > 0 && (c.DictionaryOffset < c.DataOffset || c.DataOffset == 0) {
		return c.DictionaryOffset
	}
	return c.DataOffset
}

// HasDictionary reports whether the footer tells of a dictionary.
func (c *Chunk) HasDictionary() bool { return c.DictionaryOffset > 0 || c.DictionaryPages > 0 }

// OnlyDictionary reports whether every data page is known to hold dictionary codes.
func (c *Chunk) OnlyDictionary() bool { return c.DictionaryPages > 0 && c.OtherPages == 0 }

// Statistics is what the writer claims of a chunk. An absent bound is nil, and an absent count -1.
type Statistics struct {
	Min, Max             []byte
	LegacyMin, LegacyMax []byte // always in signed order, whatever the type
	Nulls, NaNs          int64
	MinExact, MaxExact   Claim
}

// A Claim is a boolean that the writer may have left out.
type Claim uint8

// The claims.
const (
	Unsaid Claim = iota
	Yes
	No
)

// leastChunkBytes is the size of the smallest chunk that has the required fields.
const leastChunkBytes = 12

// DecodeFooter decodes a footer. The result points into data.
func DecodeFooter(data []byte) (*Footer, error) { return decodeFooter(data, true) }

// SkimFooter is DecodeFooter for only the schema and the key-value pairs.
func SkimFooter(data []byte) (*Footer, error) { return decodeFooter(data, false) }

func decodeFooter(data []byte, rowGroups bool) (*Footer, error) {
	r := &reader{data: data, tag: tStruct}
	f := new(Footer)
	hasRowGroups := !rowGroups
	for id := range r.fields {
		switch {
		case id == 2 && r.tag == tList:
			f.Schema = r.raw()
		case id == 4 && r.tag == tList && rowGroups:
			hasRowGroups = true
			for range r.elements {
				f.RowGroups = append(f.RowGroups, r.rowGroup())
			}
		case id == 5 && r.tag == tList:
			f.KeyValues = r.raw()
		case id == 6 && rowGroups:
			f.CreatedBy = string(r.binary())
		case id == 7 && rowGroups:
			for range r.elements {
				f.Orders = append(f.Orders, Order(r.union()))
			}
		default:
			r.skip()
		}
	}
	if r.err != nil {
		return nil, Corruptf("cannot decode the footer: %v", r.err)
	}
	if f.Schema == nil || !hasRowGroups {
		return nil, Corruptf("the footer lacks its schema or its row groups")
	}
	return f, nil
}

func (r *reader) rowGroup() RowGroup {
	g, start := RowGroup{Rows: -1}, r.pos
	for id := range r.fields {
		switch id {
		case 1:
			for n := range r.elements {
				if g.Outlines == nil {
					g.Outlines = make([]Outline, 0, min(n, (len(r.data)-r.pos)/leastChunkBytes))
				}
				g.Outlines = append(g.Outlines, r.outline(start))
			}
		case 3:
			g.Rows = r.int()
		case 4:
			if r.tag == tList {
				g.Sorting = r.raw()
			} else {
				r.skip()
			}
		default:
			r.skip()
		}
	}
	if g.Rows < 0 || g.Rows > MaxRows {
		r.fail(errMalformed)
	}
	g.encoded = r.data[start:r.pos]
	return g
}

// outline passes over a chunk, and fails unless it has the required fields.
func (r *reader) outline(groupStart int) Outline {
	o := Outline{Type: -1, Values: -1, Bytes: -1, start: uint32(r.pos - groupStart)}
	codec := Codec(-1)
	for id := range r.fields {
		if id != 3 {
			o.Encrypted = o.Encrypted || id == 8 || id == 9
			r.skip()
			continue
		}
		for id := range r.fields {
			switch id {
			case 1:
				o.Type = Type(r.int())
			case 4:
				codec = Codec(r.int())
			case 5:
				o.Values = r.int()
			case 6:
				o.UncompressedBytes = r.int()
			case 7:
				o.Bytes = r.int()
			case 14:
				o.HasBloom = r.int() > 0
			default:
				r.skip()
			}
		}
	}
	if !o.Encrypted && (o.Type < 0 || codec < 0 || o.Values < 0 || o.Bytes < 0) {
		r.fail(errMalformed)
	}
	return o
}

func (r *reader) chunk(c *Chunk) {
	c.Type, c.Codec, c.Values, c.Bytes, c.Stats.Nulls, c.Stats.NaNs = -1, -1, -1, -1, -1, -1
	for id := range r.fields {
		switch id {
		case 1:
			c.Elsewhere = len(r.binary()) > 0
		case 3:
			r.chunkMetadata(c)
		case 4:
			c.OffsetIndex.Offset = r.int()
		case 5:
			c.OffsetIndex.Length = r.int()
		case 6:
			c.ColumnIndex.Offset = r.int()
		case 7:
			c.ColumnIndex.Length = r.int()
		case 8, 9:
			c.Encrypted = true
			r.skip()
		default:
			r.skip()
		}
	}
}

func (r *reader) chunkMetadata(c *Chunk) {
	for id := range r.fields {
		switch id {
		case 1:
			c.Type = Type(r.int())
		case 2:
			for range r.elements {
				c.Encodings |= 1 << uint64(r.int())
			}
		case 4:
			c.Codec = Codec(r.int())
		case 5:
			c.Values = r.int()
		case 6:
			c.UncompressedBytes = r.int()
		case 7:
			c.Bytes = r.int()
		case 9:
			c.DataOffset = r.int()
		case 11:
			c.DictionaryOffset = r.int()
		case 12:
			r.statistics(&c.Stats)
		case 13:
			for range r.elements {
				r.pageCount(c)
			}
		case 14:
			c.Bloom.Offset = r.int()
		case 15:
			c.Bloom.Length = r.int()
		default:
			r.skip()
		}
	}
}

func (r *reader) pageCount(c *Chunk) {
	var (
		page     PageType
		encoding Encoding
		count    int64
	)
	for id := range r.fields {
		switch id {
		case 1:
			page = PageType(r.int())
		case 2:
			encoding = Encoding(r.int())
		case 3:
			count = max(0, int64(int32(r.int())))
		default:
			r.skip()
		}
	}
	switch {
	case page != DataPage && page != DataPageV2:
	case encoding.IsDictionary():
		c.DictionaryPages += count
	default:
		c.OtherPages += count
	}
}

func (r *reader) statistics(s *Statistics) {
	for id := range r.fields {
		switch id {
		case 1:
			s.LegacyMax = r.binary()
		case 2:
			s.LegacyMin = r.binary()
		case 3:
			s.Nulls = r.int()
		case 5:
			s.Max = r.binary()
		case 6:
			s.Min = r.binary()
		case 7:
			s.MaxExact = r.claim()
		case 8:
			s.MinExact = r.claim()
		case 9:
			s.NaNs = r.int()
		default:
			r.skip()
		}
	}
}

func (r *reader) claim() Claim {
	if r.bool() {
		return Yes
	}
	return No
}

// DecodeKeyValues decodes [Footer.KeyValues]. A key without a value has the empty one.
func DecodeKeyValues(data []byte) (keys, values []string) {
	if data == nil {
		return nil, nil
	}
	r := &reader{data: data, tag: tList}
	for range r.elements {
		var key, value []byte
		for id := range r.fields {
			switch id {
			case 1:
				key = r.binary()
			case 2:
				value = r.binary()
			default:
				r.skip()
			}
		}
		if key != nil {
			keys, values = append(keys, string(key)), append(values, string(value))
		}
	}
	return keys, values
}
