package meta

// Type is how a value is stored.
type Type int

// The physical types.
const (
	Boolean Type = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedLenByteArray
)

// Repetition says how often a field occurs in its parent.
type Repetition int

// The repetitions.
const (
	Required Repetition = iota
	Optional
	Repeated
)

// Encoding is the layout of a page's values or levels.
type Encoding int

// The encodings.
const (
	Plain                Encoding = 0
	PlainDictionary      Encoding = 2
	RLE                  Encoding = 3
	BitPacked            Encoding = 4
	DeltaBinaryPacked    Encoding = 5
	DeltaLengthByteArray Encoding = 6
	DeltaByteArray       Encoding = 7
	RLEDictionary        Encoding = 8
	ByteStreamSplit      Encoding = 9
	ALP                  Encoding = 10
)

// IsDictionary reports whether a data page of this encoding holds dictionary codes.
func (e Encoding) IsDictionary() bool { return e == PlainDictionary || e == RLEDictionary }

// Codec is a compression method.
type Codec int

// The codecs.
const (
	Uncompressed Codec = iota
	Snappy
	Gzip
	LZO
	Brotli
	LZ4
	Zstd
	LZ4Raw
)

// PageType is the kind of a page.
type PageType int

// The page types.
const (
	DataPage PageType = iota
	IndexPage
	DictionaryPage
	DataPageV2
)

// Order is the ordering that a column's bounds follow.
type Order int

// The column orders. Any other value is one that this reader does not know.
const (
	NoOrder Order = iota
	TypeOrder
	TotalFloatOrder
)

// Kind is what a stored value means.
type Kind int

// The logical types that change how a value is read.
const (
	NoKind    Kind = 0
	String    Kind = 1
	Map       Kind = 2
	List      Kind = 3
	Enum      Kind = 4
	Decimal   Kind = 5
	Date      Kind = 6
	Time      Kind = 7
	Timestamp Kind = 8
	Interval  Kind = 9
	Integer   Kind = 10
	Null      Kind = 11
	JSON      Kind = 12
	BSON      Kind = 13
	UUID      Kind = 14
	Float16   Kind = 15
	Variant   Kind = 16
	Geometry  Kind = 17
	Geography Kind = 18
)

// Unit is the resolution of a time or timestamp.
type Unit int

// The units.
const (
	Millis Unit = iota + 1
	Micros
	Nanos
)
