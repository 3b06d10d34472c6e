package meta

// SkimFooter finds only a footer's schema and key-value pairs, and neither in one that is damaged.
func SkimFooter(data []byte) *Footer {
	r, f := &reader{data: data, tag: tStruct}, new(Footer)
	for id := range r.fields {
		switch {
		case id == 2 && r.tag == tList:
			f.Schema = r.raw()
		case id == 5 && r.tag == tList:
			f.KeyValues = r.raw()
		default:
			r.skip()
		}
	}
	if r.err != nil {
		return new(Footer)
	}
	return f
}
