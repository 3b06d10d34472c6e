package meta

// A PageLocation is an entry of a chunk's offset index.
type PageLocation struct{ Offset, FirstRow int64 }

// DecodeOffsetIndex decodes the locations of a chunk's data pages, and checks them against the
// chunk and its number of rows.
func DecodeOffsetIndex(data []byte, chunk *Chunk, rows int64) ([]PageLocation, error) {
	r := reader{data: data, tag: tStruct}
	var pages []PageLocation
	for id := range r.fields {
		if id != 1 {
			r.skip()
			continue
		}
		for range r.elements {
			page := r.pageLocation()
			inOrder := page.FirstRow == 0 && page.Offset >= chunk.Start()
			n := len(pages)
			if n > 0 {
				inOrder = page.FirstRow > pages[n-1].FirstRow && page.Offset > pages[n-1].Offset
			}
			if !inOrder || page.FirstRow >= rows || page.Offset-chunk.Start() >= chunk.Bytes {
				return nil, Corruptf("the offset index does not fit its column chunk")
			}
			pages = append(pages, page)
		}
	}
	if r.err != nil || len(pages) == 0 {
		return nil, Corruptf("cannot decode the offset index")
	}
	return pages, nil
}

func (r *reader) pageLocation() PageLocation {
	page := PageLocation{-1, -1}
	for id := range r.fields {
		switch id {
		case 1:
			page.Offset = r.int()
		case 3:
			page.FirstRow = r.int()
		default:
			r.skip()
		}
	}
	return page
}

// ColumnIndex is the statistics of each of a chunk's data pages. Nulls and NaNs may be nil.
type ColumnIndex struct {
	NullPage    []bool
	Min, Max    [][]byte
	Nulls, NaNs []int64
}

// DecodeColumnIndex decodes the index of a chunk of so many pages. The result points into data.
func DecodeColumnIndex(data []byte, pages int) (*ColumnIndex, error) {
	r := &reader{data: data, tag: tStruct}
	index := new(ColumnIndex)
	for id := range r.fields {
		switch id {
		case 1:
			index.NullPage = listOf(r, pages, r.bool)
		case 2:
			index.Min = listOf(r, pages, r.binary)
		case 3:
			index.Max = listOf(r, pages, r.binary)
		case 5:
			index.Nulls = listOf(r, pages, r.int)
		case 8:
			index.NaNs = listOf(r, pages, r.int)
		default:
			r.skip()
		}
	}
	if r.err != nil || index.NullPage == nil || index.Min == nil || index.Max == nil {
		return nil, Corruptf("cannot decode the column index")
	}
	return index, nil
}

// listOf reads a list, and returns nil unless it has the wanted length.
func listOf[T any](r *reader, want int, read func() T) (list []T) {
	for n := range r.elements {
		v := read()
		if n == want {
			list = append(list, v)
		}
	}
	return list
}

// DecodeBloomHeader returns the length of a bloom filter's header and of its bits. ok is false
// unless it is the split-block filter over xxHash, uncompressed, which is the only kind defined.
func DecodeBloomHeader(data []byte) (headerBytes int, bitsBytes int64, ok bool) {
	r := reader{data: data, tag: tStruct}
	known := 0
	for id := range r.fields {
		switch id {
		case 1:
			bitsBytes = r.int()
		case 2, 3, 4:
			if r.union() == 1 {
				known++
			}
		default:
			r.skip()
		}
	}
	return r.pos, bitsBytes, r.err == nil && known == 3 && bitsBytes > 0 && bitsBytes%32 == 0
}
