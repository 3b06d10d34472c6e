package dataset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/dsscan/dsscan/format"
	"github.com/dsscan/dsscan/format/remedy"
	"github.com/dsscan/dsscan/internal/cell"
	"github.com/dsscan/dsscan/internal/column"
	"github.com/dsscan/dsscan/internal/store/segment"
)

// KeyTexts gathers the values that each key has been seen with, nulls aside.
type KeyTexts map[string]*TextsOfKey

type TextsOfKey struct {
	texts map[string]struct{}
	kinds textKinds // those that every text is of

	shared bool           // with a fan, and so copied before it changes
	fitted arrow.DataType // one that every text is known to fit
}

type textKinds uint16

const (
	integerText textKinds = 1 << iota
	floatText             // as 2 and 2.5
	pointedText           // as 2.0 and 2.5
	dateText
	wallTimeText
	instantText
	microsText // a timestamp of whole microseconds
	nanosText  // one that nanoseconds can hold
	booleanText
	digitsText
	uuidText
)

func (seen KeyTexts) Add(keys []segment.Segment) {
	for _, key := range keys {
		if seen[key.Key] == nil {
			seen[key.Key] = &TextsOfKey{texts: map[string]struct{}{}, kinds: ^textKinds(0)}
		}
		if !key.Null {
			seen.addText(key.Key, key.Value)
		}
	}
}

func (seen KeyTexts) addText(key, text string) {
	of := seen[key]
	if _, known := of.texts[text]; known {
		return
	}
	if of.shared {
		of = &TextsOfKey{texts: maps.Clone(of.texts), kinds: of.kinds}
		seen[key] = of
	}
	of.texts[text], of.kinds, of.fitted = struct{}{}, of.kinds&kindsOf(text), nil
}

// include adds a fan's texts.
func (seen KeyTexts) include(key string, of *TextsOfKey) {
	if seen[key] == nil {
		seen[key] = of
		return
	}
	for text := range of.texts {
		seen.addText(key, text)
	}
}

// kindsOf returns the types as which a text prints back as it was written.
func kindsOf(text string) textKinds {
	const date = len("2006-01-02")
	switch {
	case text == "true" || text == "false":
		return booleanText
	case len(text) == len("123e4567-e89b-12d3-a456-426614174000") && text[8] == '-':
		return uuidText // only a key of 16 bytes asks, and parsing it checks the rest
	case len(text) < date || text[4] != '-' || text[7] != '-' || !isDigits(text[:4]):
		return numberKinds(text)
	case len(text) > date:
		return timestampKinds(text)
	}
	if _, ok := cell.ParseDate(text); ok {
		return dateText
	}
	return 0
}

func numberKinds(text string) (kinds textKinds) {
	if isDigits(text) {
		kinds = digitsText
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
		kinds |= integerText
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return kinds
	}
	printed := string(cell.AppendFloat(nil, f, 64))
	whole := isDigits(strings.TrimPrefix(printed, "-"))
	switch {
	case text == printed && whole:
		kinds |= floatText
	case text == printed || hasExponentAsPrinted(text, f):
		kinds |= floatText | pointedText
	case text == printed+".0" && whole:
		kinds |= pointedText
	}
	return kinds
}

// hasExponentAsPrinted reports whether a text is a very small or large number as C, Python or Java print it.
func hasExponentAsPrinted(text string, f float64) bool {
	printed := strconv.FormatFloat(f, 'e', -1, 64)
	digits, exponent, _ := strings.Cut(printed, "e")
	power, _ := strconv.Atoi(exponent)
	if !strings.Contains(digits, ".") {
		digits += ".0"
	}
	return text == printed && (power < -4 || power >= 15) || text == digits+"E"+strconv.Itoa(power) && (power < -3 || power >= 7)
}

func timestampKinds(text string) (kinds textKinds) {
	instant, ok := cell.ParseTimestamp(text)
	if !ok || len(text) < len("2006-01-02 15:04:05") || text[16] != ':' {
		return 0
	}
	kinds = wallTimeText
	if instant.Zoned {
		kinds = instantText
	}
	if _, exact, _ := instant.Ticks(arrow.Microsecond); exact {
		kinds |= microsText
	}
	if _, _, fits := instant.Ticks(arrow.Nanosecond); fits {
		kinds |= nanosText
	}
	return kinds
}

func isDigits(text string) bool {
	for i := range len(text) {
		if !isDigit(text[i]) {
			return false
		}
	}
	return text != ""
}

func (of *TextsOfKey) Inferred() arrow.DataType {
	are := func(kinds textKinds) bool { return of.kinds&kinds != 0 }
	switch {
	case len(of.texts) == 0:
	case are(integerText):
		return arrow.PrimitiveTypes.Int64
	case are(floatText | pointedText):
		return arrow.PrimitiveTypes.Float64
	case are(dateText):
		return arrow.FixedWidthTypes.Date32
	case are(booleanText):
		return arrow.FixedWidthTypes.Boolean
	case are(wallTimeText|instantText) && are(microsText|nanosText):
		t := &arrow.TimestampType{Unit: arrow.Nanosecond}
		if are(microsText) {
			t.Unit = arrow.Microsecond
		}
		if are(instantText) {
			t.TimeZone = "UTC"
		}
		return t
	}
	return arrow.BinaryTypes.String
}

// HasValues reports whether the key was ever other than null.
func (of *TextsOfKey) HasValues() bool { return len(of.texts) > 0 }

// AreDigits reports whether every text is only digits.
func (of *TextsOfKey) AreDigits() bool { return of.kinds&digitsText != 0 }

// fit reports whether every text is a value of the type.
func (of *TextsOfKey) fit(t arrow.DataType) bool {
	if _, nested := t.(arrow.NestedType); nested {
		return false
	}
	if of.fitted != nil && arrow.TypeEqual(of.fitted, t) {
		return true
	}
	for text := range of.texts {
		if _, err := cell.Parse(text, t); err != nil {
			return false
		}
	}
	of.fitted = t
	return true
}

// Spell reports whether a writer could have spelled every text for a value of the type.
// If not, as with 01 for an integer, the type would change how a name reads.
func (of *TextsOfKey) Spell(t arrow.DataType) bool {
	family := column.FamilyOf(t)
	switch {
	case t.ID() == arrow.STRING || t.ID() == arrow.FLOAT64 && of.kinds&(floatText|pointedText) != 0:
		return true
	case !of.fit(t):
		return false
	case len(of.texts) == 0:
		return true
	case t.ID() == arrow.BOOL:
		return of.kinds&booleanText != 0
	case t.ID() == arrow.TIMESTAMP:
		return of.kinds&dateText == 0
	case family != column.Numbers || of.kinds&integerText != 0 && arrow.IsInteger(t.ID()):
		return true
	}
	for text := range of.texts {
		value, _ := cell.Parse(text, t)
		arr := column.Constant(memory.DefaultAllocator, t, value, 1)
		printed := string(cell.Formatter(arr)(nil, 0))
		arr.Release()
		if text != printed && text != printed+".0" {
			return false
		}
	}
	return true
}

// keyFields gives the keys their types. Those that are neither declared nor recorded need all the
// names at their levels, or the filter would have a say in them.
func (dr *draft) keyFields(ctx context.Context, names []string) (keys []arrow.Field, err error) {
	open := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return dr.declaredType(name) != nil })
	var recorded []arrow.Field
	if len(open) > 0 {
		if recorded, err = RecordedKeys(dr.stored); err != nil {
			return nil, &format.Error{Path: dr.first.Path, Err: fmt.Errorf("%w; %w", err,
				remedy.New("hive.Options.Partitioning", "", "declares them"))}
		}
	}
	recorded = slices.DeleteFunc(recorded, func(key arrow.Field) bool {
		return key.Type == nil || dr.seen[key.Name] == nil || !dr.seen[key.Name].Spell(cell.Plain(key.Type))
	})
	open = slices.DeleteFunc(open, func(name string) bool {
		isText := dr.seen[name].kinds == 0 && !dr.stored.HasField(name) // whatever other names there are
		return isText || TypeIn(recorded, name) != nil
	})
	lacksOpenKey := func(in *dir) bool {
		return slices.ContainsFunc(open, func(name string) bool { return segment.Index(in.keys, name) < 0 })
	}
	if slices.ContainsFunc(dr.unlike, lacksOpenKey) {
		err = dr.descend(ctx, dr.pruned, true, func(in *dir) bool {
			dr.seen.Add(in.ownKeys())
			return lacksOpenKey(in)
		})
	}
	for _, name := range names {
		keys = append(keys, dr.keyField(name, dr.seen[name], recorded, dr.stored.Fields()))
	}
	return keys, err
}

func (d *Dataset) declaredType(key string) arrow.DataType {
	t := cmp.Or(TypeIn(d.opts.Partitioning, key), TypeIn(d.opts.Types, key))
	if t == nil && d.opts.Schema != nil {
		t = TypeIn(d.opts.Schema.Fields(), key)
	}
	return t
}

// keyField gives a key its type: the declared one, the recorded one, that of the stored column of
// its name, or the inferred one.
func (d *Dataset) keyField(name string, of *TextsOfKey, recorded, columns []arrow.Field) arrow.Field {
	t := cmp.Or(d.declaredType(name), TypeIn(recorded, name))
	if stored := TypeIn(columns, name); t == nil && stored != nil && stored.ID() != arrow.NULL && of.Spell(stored) {
		t = stored
	}
	if t == nil {
		t = of.Inferred()
	}
	field := arrow.Field{Name: name, Type: t, Nullable: true}
	isText := t.ID() == arrow.STRING || t.ID() == arrow.LARGE_STRING || t.ID() == arrow.STRING_VIEW
	if isText && of.kinds&digitsText != 0 {
		field.Metadata = column.NumericText()
	}
	if cell.FitsUUID(t) && len(of.texts) > 0 && of.kinds&uuidText != 0 {
		field.Metadata = cell.UUIDMark()
	}
	return field
}
