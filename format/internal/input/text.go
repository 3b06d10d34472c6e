package input

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
)

// Text is a source's content as UTF-8, in the bytes [Start, End).
type Text struct {
	format.Source
	Start, End int64
	// Sampled is set for a file of [format.OpenOptions.Sample], and Cut if End is not its end.
	Sampled, Cut bool

	// replaced is set if a U+FFFD can only stand for bytes that the decoder did not know.
	replaced bool
	// holes are the records that are set aside, in order.
	holes     []hole
	holeBytes int
	// linesBefore counts the lines that a stream has left behind, before Start.
	linesBefore int64
}

const utf8Mark = "\xEF\xBB\xBF"

func hasUTF16Mark(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xFF\xFE")) || bytes.HasPrefix(head, []byte("\xFE\xFF"))
}

// PeekText is Peek for text. It returns nil for anything else.
func PeekText(head []byte) []byte {
	head, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), Peek(head))
	if checkIsText(head) != nil {
		return nil
	}
	return head
}

var binaryFormats = [...]struct {
	magic, what string
	format      remedy.Remedy // that reads it, if any
}{
	{magic: "PK\x03\x04", what: "a ZIP archive or an Excel workbook: unpack it, or save the sheet as CSV"},
	{magic: "\xD0\xCF\x11\xE0", what: "an old Excel workbook: save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file", remedy.New("hive.Options.Format", "parquet.Format{}", "")},
	{"ARROW1\x00", "an Arrow file", remedy.New("hive.Options.Format", "ipc.Format{}", "")},
	{"\xFF\xFF\xFF\xFF", "an Arrow stream", remedy.New("hive.Options.Format", "ipc.Format{}", "")},
	{magic: "\xFD7zXZ", what: "compressed with xz: only gzip and Zstandard are read"},
	{magic: "\x04\x22\x4D\x18", what: "compressed with LZ4: only gzip and Zstandard are read"},
	{magic: "BZh91AY", what: "compressed with bzip2: only gzip and Zstandard are read"},
	{magic: "%PDF-", what: "a PDF document"},
}

func checkIsText(head []byte) error {
	for _, known := range binaryFormats {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			err := fmt.Errorf("%w: this is not text but %s", format.ErrUnsupported, known.what)
			if known.format.Option != "" {
				err = fmt.Errorf("%w: use %w", err, known.format)
			}
			return err
		}
	}
	controls := 0
	for _, c := range head {
		if c < '\t' || c > '\r' && c < 0x1A {
			controls++
		}
	}
	if controls > len(head)/5 || controls > 4 && controls > len(head)/20 {
		return &Fault{Err: fmt.Errorf("%w: this is not UTF-8 text; if it is text, name its encoding, as in %w or %w",
			format.ErrUnsupported, remedy.New("Format.Encoding", `"utf-16le"`, ""), western)}
	}
	return nil
}

// decoder returns what makes UTF-8 of an encoding, or nil if it is that. A byte order mark wins over the name.
// So does valid UTF-8 over an encoding of single bytes, whose text is never that by chance.
func decoder(name string, head []byte, isUTF8 func() bool) (transform.Transformer, error) {
	var named encoding.Encoding
	name = strings.ReplaceAll(strings.ToLower(cmp.Or(name, "utf-8")), "_", "-")
	switch name {
	case "utf-32", "utf32", "utf-32le", "utf32le": // its mark starts as that of UTF-16 does
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder(), nil
	case "utf-32be", "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder(), nil
	case "cp437":
		named = charmap.CodePage437
	case "cp850":
		named = charmap.CodePage850
	}
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", ""), strings.Replace(name, "utf", "utf-", 1)} {
		if named == nil {
			named, _ = htmlindex.Get(spelling)
		}
	}
	_, singleBytes := named.(*charmap.Charmap)
	switch {
	case named == nil || named == encoding.Replacement: // a stand-in, which makes one U+FFFD of any text
		return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	case named == unicode.UTF8 && !hasUTF16Mark(head) || bytes.HasPrefix(head, []byte(utf8Mark)) || singleBytes && isUTF8():
		return nil, nil
	}
	return unicode.BOMOverride(named.NewDecoder()), nil
}

// load decompresses and decodes the source, up to a limit unless that is 0, and sets Start and End.
func (t *Text) load(ctx context.Context, encodingName string, limit int64, spool *Spool) (err error) {
	if t.Source, err = decompress(ctx, t.Source, limit, spool); err != nil {
		return err
	}
	head, err := t.measure(ctx, limit)
	if err != nil {
		return err
	}
	decode, err := decoder(encodingName, head, func() bool { return t.isUTF8(ctx) })
	if err == nil && decode != nil {
		if err = t.decode(ctx, decode, spool); err == nil {
			head, err = t.measure(ctx, 0)
		}
	}
	if err != nil || encodingName != "" {
		return err
	}
	return checkIsText(head)
}

// measure sets Start and End, and returns the first bytes.
func (t *Text) measure(ctx context.Context, limit int64) ([]byte, error) {
	h, err := t.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	head := make([]byte, min(h.Size(), format.HeadBytes))
	if err := ReadAt(h, head, 0); err != nil {
		return nil, err
	}
	t.Start, t.End = 0, h.Size()
	if limit > 0 && t.End >= limit {
		t.End, t.Cut = limit, true
	}
	if bytes.HasPrefix(head, []byte(utf8Mark)) {
		t.Start = min(t.End, int64(len(utf8Mark)))
	}
	return head, nil
}

// isUTF8 leaves it to decode to report a failure to read.
func (t *Text) isUTF8(ctx context.Context) bool {
	h, err := t.Open(ctx)
	if err != nil {
		return false
	}
	defer h.Close()
	valid, err := io.Copy(io.Discard, transform.NewReader(sequential(h, t.End), encoding.UTF8Validator))
	return err == nil || t.Cut && valid > t.End-utf8.UTFMax
}

func (t *Text) decode(ctx context.Context, decode transform.Transformer, spool *Spool) error {
	h, err := t.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	var source replacementFinder
	decoded, err := spool.keep(ctx, t.Path, transform.NewReader(io.TeeReader(sequential(h, t.End), &source), decode))
	if err == nil {
		t.Source, t.replaced = decoded, !source.found
	}
	return err
}

// A replacementFinder notes whether UTF-16 or UTF-32 has a U+FFFD of its own.
type replacementFinder struct{ found bool }

func (f *replacementFinder) Write(p []byte) (int, error) {
	f.found = f.found || bytes.Contains(p, []byte("\xFD\xFF")) || bytes.Contains(p, []byte("\xFF\xFD"))
	return len(p), nil
}

var (
	western      = remedy.New("Format.Encoding", `"windows-1252"`, "")
	errNotUTF8   = fmt.Errorf("the text is not UTF-8; name its encoding, as in %w", western)
	errUndecoded = fmt.Errorf("the text has bytes that its encoding lacks; %w", remedy.New("Format.Encoding", "", "names another"))
)

// Check returns a Fault at the first character that is not valid in a part of the text, which starts at an offset.
func (t *Text) Check(part []byte, offset int64) error {
	if t.replaced {
		if at := bytes.Index(part, []byte("\uFFFD")); at >= 0 {
			return &Fault{Offset: offset + int64(at), Err: errUndecoded}
		}
	}
	if utf8.Valid(part) {
		return nil
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(part[i:])
		if r == utf8.RuneError && size == 1 {
			return &Fault{Offset: offset + int64(i), Err: errNotUTF8}
		}
		i += size
	}
}
