package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/internal/mem"
)

// Text is a source's content as UTF-8, in the bytes [Start, End).
type Text struct {
	format.Source
	Start, End int64
	// assumed is set if nothing says that the content is UTF-8.
	assumed bool
	notices []string
	// linesBefore counts the lines that a stream has left behind, before Start.
	linesBefore int64
}

const utf8Mark = "\xEF\xBB\xBF"

// wideEncoding returns the UTF-16 or UTF-32 that head is in, or nil.
func wideEncoding(head []byte) encoding.Encoding {
	switch start := string(head[:min(4, len(head))]); {
	case start == "\xFF\xFE\x00\x00" || start == "\x00\x00\xFE\xFF":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case strings.HasPrefix(start, "\xFF\xFE") || strings.HasPrefix(start, "\xFE\xFF"):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	}
	// Without a mark, ASCII shows as a zero in every other byte.
	var zeros [2]int
	for i, c := range head {
		if c == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case zeros[1] > len(head)/4 && zeros[0] <= zeros[1]/16:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case zeros[0] > len(head)/4 && zeros[1] <= zeros[0]/16:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return nil
}

// PeekText is Peek for text. It returns nil for anything else.
func PeekText(head []byte) []byte {
	head = Peek(head)
	if wide := wideEncoding(head); wide != nil {
		head, _ = wide.NewDecoder().Bytes(head)
	}
	if checkIsText(head) != nil {
		return nil
	}
	return bytes.TrimPrefix(head, []byte(utf8Mark))
}

var binaryFormats = [...]struct{ magic, advice string }{
	{"PK\x03\x04", "a ZIP archive or an Excel workbook: unpack it, or save the sheet as CSV"},
	{"\xD0\xCF\x11\xE0", "an old Excel workbook: save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file: use --input-format parquet"},
	{"ARROW1\x00", "an Arrow file: use --input-format arrow"},
	{"\xFF\xFF\xFF\xFF", "an Arrow stream: use --input-format arrow"},
	{"\xFD7zXZ", "compressed with xz: only gzip and Zstandard are read"},
	{"\x04\x22\x4D\x18", "compressed with LZ4: only gzip and Zstandard are read"},
	{"BZh91AY", "compressed with bzip2: only gzip and Zstandard are read"},
	{"%PDF-", "a PDF document"},
}

func checkIsText(head []byte) error {
	for _, known := range binaryFormats {
		if bytes.HasPrefix(head, []byte(known.magic)) {
			return fmt.Errorf("%w: this is not text but %s", format.ErrUnsupported, known.advice)
		}
	}
	controls := 0
	for _, c := range head {
		if c < '\t' || c > '\r' && c < 0x1A {
			controls++
		}
	}
	if controls > 4 && controls > len(head)/20 {
		return fmt.Errorf("%w: this is binary data, not text (if it is text, give its --encoding)", format.ErrUnsupported)
	}
	return nil
}

func namedEncoding(name string) (encoding.Encoding, error) {
	name = strings.ReplaceAll(strings.ToLower(name), "_", "-")
	switch name {
	case "cp437":
		return charmap.CodePage437, nil
	case "cp850":
		return charmap.CodePage850, nil
	case "utf-32", "utf32", "utf-32le", "utf32le":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), nil
	case "utf-32be", "utf32be":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM), nil
	}
	for _, spelling := range []string{name, strings.ReplaceAll(name, "-", ""), strings.Replace(name, "utf", "utf-", 1)} {
		// For some names the index gives a stand-in, which makes one U+FFFD of any text.
		if found, err := htmlindex.Get(spelling); err == nil && found != encoding.Replacement {
			return found, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q: use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
}

func isUTF8Name(name string) bool {
	named, _ := namedEncoding(name)
	return name == "" || named == unicode.UTF8
}

// openText decompresses and decodes a source as far as its first bytes, or encodingName, call for.
func openText(ctx context.Context, src format.Source, encodingName string, spool *Spool) (*Text, error) {
	src, err := Decompress(ctx, src, spool)
	if err != nil {
		return nil, err
	}
	t := &Text{Source: src}
	head, err := t.measure(ctx)
	if err != nil {
		return nil, err
	}
	from := wideEncoding(head)
	if encodingName == "" {
		t.assumed = from == nil && t.Start == 0
		if from == nil {
			return t, checkIsText(head)
		}
	} else if hasMark := len(head) > 0 && head[0] >= 0xFE; from == nil || !hasMark {
		if from, err = namedEncoding(encodingName); err != nil || from == unicode.UTF8 || t.Start > 0 {
			return t, err
		}
	}
	return t, t.decode(ctx, from, spool)
}

// measure sets Start and End, and returns the first bytes.
func (t *Text) measure(ctx context.Context) ([]byte, error) {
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
	if bytes.HasPrefix(head, []byte(utf8Mark)) {
		t.Start = int64(len(utf8Mark))
	}
	return head, nil
}

func (t *Text) decode(ctx context.Context, from encoding.Encoding, spool *Spool) error {
	h, err := t.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	replaced := 0
	decoded, err := spool.keep(ctx, t.Path, from.NewDecoder().Reader(sequential(h, 0)), func(block []byte) {
		replaced += bytes.Count(block, []byte("\uFFFD"))
	})
	if err != nil {
		return err
	}
	if replaced > 0 {
		t.notices = append(t.notices, fmt.Sprintf("%s read as U+FFFD, which may mean that it is not %v; --encoding names the encoding",
			Count(int64(replaced), "character is", "characters are"), from))
	}
	t.Source, t.assumed = decoded, false
	_, err = t.measure(ctx)
	return err
}

// errNotUTF8 is the cause of the Fault that CheckUTF8 returns.
var errNotUTF8 = errors.New("the text is not valid UTF-8; name its encoding with --encoding")

// CheckUTF8 returns a Fault at the first invalid byte of text, which starts at the given offset.
func CheckUTF8(text []byte, offset int64) error {
	if utf8.Valid(text) {
		return nil
	}
	for i := 0; ; {
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError && size == 1 {
			return &Fault{Offset: offset + int64(i), Err: errNotUTF8}
		}
		i += size
	}
}

// tryWestern decodes text that is not UTF-8 as Windows-1252, if that is likely. In Western
// languages, bytes above ASCII stand alone or in pairs, and almost never spell valid UTF-8.
func (t *Text) tryWestern(ctx context.Context, spool *Spool) (bool, error) {
	var runs, high, valid int
	err := t.eachBlock(ctx, t.End, func(block []byte) {
		for i := 0; i < len(block); i++ {
			start := i
			for i < len(block) && block[i] >= utf8.RuneSelf {
				i++
			}
			if i > start {
				runs, high = runs+1, high+i-start
				if utf8.Valid(block[start:i]) {
					valid++
				}
			}
		}
	})
	if err != nil || 20*valid > runs || 2*high > 5*runs {
		return false, err
	}
	t.notices = append(t.notices, "not UTF-8, so it is read as Windows-1252; --encoding names another encoding")
	return true, t.decode(ctx, charmap.Windows1252, spool)
}

// eachBlock visits the text up to an offset.
func (t *Text) eachBlock(ctx context.Context, end int64, visit func([]byte)) error {
	h, err := t.Open(ctx)
	if err != nil {
		return err
	}
	defer h.Close()
	buffer := mem.Get[byte](spoolBlock)
	defer mem.Put(buffer)
	for at := t.Start; at < end; at += spoolBlock {
		block := buffer[:min(spoolBlock, end-at)]
		if err := errors.Join(ctx.Err(), ReadAt(h, block, at)); err != nil {
			return err
		}
		visit(block)
	}
	return nil
}
