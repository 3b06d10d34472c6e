package meta

// An Element is a node of the schema, which is stored depth first.
type Element struct {
	Name       string
	Type       Type // -1 for a group
	Length     int64
	Repetition Repetition
	Children   int64
	Logical    Logical
	ID         *int32 // nil if it has no field id
}

// Logical is an element's annotation, whether the file has it in the old form or the new.
type Logical struct {
	Kind             Kind
	OldForm          bool   // the file has only that
	Precision, Scale int64  // Decimal
	Unit             Unit   // Time, Timestamp
	UTC              bool   // Time, Timestamp
	Bits             int64  // Integer
	Signed           bool   // Integer
	Version          int64  // Variant
	CRS              string // Geometry, Geography
	Algorithm        int64  // Geography
}

// convertedTypes gives the meaning of each annotation of the old form.
var convertedTypes = [...]Logical{
	{Kind: String}, {Kind: Map}, {Kind: Map}, {Kind: List}, {Kind: Enum}, {Kind: Decimal}, {Kind: Date},
	{Kind: Time, Unit: Millis}, {Kind: Time, Unit: Micros},
	{Kind: Timestamp, Unit: Millis, UTC: true}, {Kind: Timestamp, Unit: Micros, UTC: true},
	{Kind: Integer, Bits: 8}, {Kind: Integer, Bits: 16}, {Kind: Integer, Bits: 32}, {Kind: Integer, Bits: 64},
	{Kind: Integer, Bits: 8, Signed: true}, {Kind: Integer, Bits: 16, Signed: true},
	{Kind: Integer, Bits: 32, Signed: true}, {Kind: Integer, Bits: 64, Signed: true},
	{Kind: JSON}, {Kind: BSON}, {Kind: Interval},
}

// DecodeSchema decodes [Footer.Schema].
func DecodeSchema(data []byte) ([]Element, error) {
	r := &reader{data: data, tag: tList}
	var elements []Element
	for n := range r.elements {
		if elements == nil {
			const leastElementBytes = 3
			elements = make([]Element, 0, min(n, len(data)/leastElementBytes, 1<<16))
		}
		elements = append(elements, r.schemaElement())
	}
	if r.err != nil {
		return nil, Corruptf("cannot decode the schema: %v", r.err)
	}
	return elements, nil
}

func (r *reader) schemaElement() Element {
	e := Element{Type: -1}
	var (
		name             []byte
		precision, scale int64
		converted        int64 = -1
	)
	for id := range r.fields {
		switch id {
		case 1:
			e.Type = Type(r.int())
		case 2:
			e.Length = r.int()
		case 3:
			e.Repetition = Repetition(r.int())
		case 4:
			name = r.binary()
		case 5:
			e.Children = r.int()
		case 6:
			converted = r.int()
		case 9:
			e.ID = new(int32(r.int()))
		case 7:
			scale = r.int()
		case 8:
			precision = r.int()
		case 10:
			e.Logical = r.logical()
		default:
			r.skip()
		}
	}
	if name == nil {
		r.fail(errMalformed)
	}
	e.Name = string(name)
	if e.Logical.Kind == NoKind && converted >= 0 && converted < int64(len(convertedTypes)) {
		e.Logical = convertedTypes[converted]
		e.Logical.Precision, e.Logical.Scale, e.Logical.OldForm = precision, scale, true
	}
	return e
}

func (r *reader) logical() (l Logical) {
	for kind := range r.fields {
		l.Kind = Kind(kind)
		for id := range r.fields {
			timed := l.Kind == Time || l.Kind == Timestamp
			switch {
			case l.Kind == Decimal && id == 1:
				l.Scale = r.int()
			case l.Kind == Decimal && id == 2:
				l.Precision = r.int()
			case timed && id == 1:
				l.UTC = r.bool()
			case timed && id == 2:
				l.Unit = Unit(r.union())
			case l.Kind == Integer && id == 1:
				l.Bits = r.int()
			case l.Kind == Integer && id == 2:
				l.Signed = r.bool()
			case l.Kind == Variant && id == 1:
				l.Version = r.int()
			case (l.Kind == Geometry || l.Kind == Geography) && id == 1:
				l.CRS = string(r.binary())
			case l.Kind == Geography && id == 2:
				l.Algorithm = r.int()
			default:
				r.skip()
			}
		}
	}
	return l
}
