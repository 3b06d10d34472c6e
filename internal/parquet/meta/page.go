package meta

// PageHeader describes a page of any type.
type PageHeader struct {
	Type              PageType
	Bytes             int64
	UncompressedBytes int64
	Checksum          uint32
	HasChecksum       bool

	Values   int64 // nulls included
	Encoding Encoding

	// A v1 page's levels.
	DefEncoding, RepEncoding Encoding
	// A v2 page's levels, which are never compressed.
	DefBytes, RepBytes int64
	Raw                bool // a v2 page's values are not compressed either
}

// IsData reports whether the page holds rows.
func (h *PageHeader) IsData() bool { return h.Type == DataPage || h.Type == DataPageV2 }

// DecodePageHeader decodes the header at the start of data, and returns its length.
func DecodePageHeader(data []byte) (h PageHeader, n int, err error) {
	r := reader{data: data, tag: tStruct}
	h = PageHeader{Type: -1, Bytes: -1, UncompressedBytes: -1, Values: -1}
	for id := range r.fields {
		switch {
		case id == 1:
			h.Type = PageType(r.int())
		case id == 2:
			h.UncompressedBytes = r.int()
		case id == 3:
			h.Bytes = r.int()
		case id == 4:
			h.Checksum, h.HasChecksum = uint32(r.int()), true
		case id == 5 && h.Type == DataPage, id == 7 && h.Type == DictionaryPage:
			r.pageV1(&h)
		case id == 8 && h.Type == DataPageV2:
			r.pageV2(&h)
		default:
			r.skip()
		}
	}
	hasValues := h.IsData() || h.Type == DictionaryPage
	if h.Type < 0 || h.Bytes < 0 || h.UncompressedBytes < 0 || hasValues && h.Values != int64(uint32(h.Values)) {
		r.fail(errMalformed)
	}
	return h, r.pos, r.err
}

func (r *reader) pageV1(h *PageHeader) {
	for id := range r.fields {
		switch id {
		case 1:
			h.Values = r.int()
		case 2:
			h.Encoding = Encoding(r.int())
		case 3:
			h.DefEncoding = Encoding(r.int())
		case 4:
			h.RepEncoding = Encoding(r.int())
		default:
			r.skip()
		}
	}
}

func (r *reader) pageV2(h *PageHeader) {
	for id := range r.fields {
		switch id {
		case 1:
			h.Values = r.int()
		case 4:
			h.Encoding = Encoding(r.int())
		case 5:
			h.DefBytes = r.int()
		case 6:
			h.RepBytes = r.int()
		case 7:
			h.Raw = !r.bool()
		default:
			r.skip()
		}
	}
}
