package jsondoc

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Escape decodes the escape that text starts with. A size of 0 means that it is invalid, as half a
// surrogate pair is.
func Escape(text string) (r rune, size int) {
	const letters, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	if i := strings.IndexByte(letters, byteAt(text, 1)); i >= 0 {
		return rune(meanings[i]), 2
	}
	r = codeUnit(text)
	switch {
	case r < 0:
		return 0, 0
	case !utf16.IsSurrogate(r):
		return r, 6
	}
	r = utf16.DecodeRune(r, codeUnit(text[6:]))
	if r == utf8.RuneError {
		return 0, 0
	}
	return r, 12
}

func codeUnit(text string) rune {
	if len(text) >= 6 && text[:2] == `\u` {
		if unit, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(unit)
		}
	}
	return -1
}

// AppendUnescaped appends the value of what is between the quotes of a checked string. As that is
// never longer, dst may be the start of the content itself.
func AppendUnescaped(dst []byte, content string) []byte {
	for {
		i := strings.IndexByte(content, '\\')
		if i < 0 {
			return append(dst, content...)
		}
		r, size := Escape(content[i:])
		dst, content = utf8.AppendRune(append(dst, content[:i]...), r), content[i+size:]
	}
}

// AppendText appends a checked value: a string's content, and any other as [AppendCompact] does.
func AppendText(dst []byte, value string) []byte {
	if value[0] == '"' {
		return AppendUnescaped(dst, value[1:len(value)-1])
	}
	return AppendCompact(dst, value)
}

// AppendCompact appends a checked value in DuckDB's spelling: with no spaces, the fewest escapes,
// and numbers in one form. So values that are equal, with their keys in one order, are equal text.
func AppendCompact(dst []byte, value string) []byte { return appendCompact(dst, value, "") }

// AppendStandard is [AppendCompact] for any reader of JSON: NaN and the infinities become strings.
func AppendStandard(dst []byte, value string) []byte { return appendCompact(dst, value, `"`) }

func appendCompact(dst []byte, value, aroundNaN string) []byte {
	for at := skipSpace(value, 0); at < len(value); {
		end := at + 1
		switch c := value[at]; c {
		case ']', '}':
			if dst[len(dst)-1] == ',' {
				dst = dst[:len(dst)-1]
			}
			fallthrough
		case '[', '{', ',', ':':
			dst = append(dst, c)
		case '"':
			end, _ = skipString(value, at)
			dst = appendString(dst, value[at:end])
		default:
			end = skipWord(value, at)
			if word := value[at:end]; word[len(word)-1] <= '9' {
				dst = appendNumber(dst, word)
			} else if TypeOf(word) == "DOUBLE" {
				dst = append(append(append(dst, aroundNaN...), word...), aroundNaN...)
			} else {
				dst = append(dst, word...)
			}
		}
		at = skipSpace(value, end)
	}
	return dst
}

func appendString(dst []byte, quoted string) []byte {
	const meanings, letters, hexDigits = "\"\\\b\f\n\r\t", `"\bfnrt`, "0123456789ABCDEF"
	for {
		i := strings.IndexByte(quoted, '\\')
		if i < 0 {
			return append(dst, quoted...)
		}
		r, size := Escape(quoted[i:])
		dst, quoted = append(dst, quoted[:i]...), quoted[i+size:]
		if short := strings.IndexRune(meanings, r); short >= 0 {
			dst = append(dst, '\\', letters[short])
		} else if r < ' ' {
			dst = append(dst, '\\', 'u', '0', '0', hexDigits[r>>4], hexDigits[r&15])
		} else {
			dst = utf8.AppendRune(dst, r)
		}
	}
}

// appendNumber moves the point and drops idle zeros. It never goes through a float, so no digit is lost.
func appendNumber(dst []byte, number string) []byte {
	if number == "-0" {
		return append(dst, '0')
	}
	if isInteger(number) {
		return append(dst, number...)
	}
	mantissa, exponent := number, int64(0)
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		var err error
		mantissa = number[:e]
		if exponent, err = strconv.ParseInt(number[e+1:], 10, 32); err != nil {
			return append(dst, number...)
		}
	}
	if mantissa[0] == '-' {
		dst, mantissa = append(dst, '-'), mantissa[1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	point := exponent + int64(len(digits)-len(fraction)) // the digits before it
	digits = strings.TrimRight(digits, "0")
	const zeros = "000000000000000000000"
	switch count := int64(len(digits)); {
	case count == 0:
		return append(dst, "0.0"...)
	case point <= -6 || point > int64(len(zeros)):
		dst = append(dst, digits[0])
		if count > 1 {
			dst = append(append(dst, '.'), digits[1:]...)
		}
		return strconv.AppendInt(append(dst, 'e'), point-1, 10)
	case point <= 0:
		return append(append(append(dst, "0."...), zeros[:-point]...), digits...)
	case point >= count:
		return append(append(append(dst, digits...), zeros[:point-count]...), ".0"...)
	}
	return append(append(append(dst, digits[:point]...), '.'), digits[point:]...)
}

func isInteger(number string) bool {
	return skipDigits(number, len(number)-len(strings.TrimPrefix(number, "-"))) == len(number)
}

// TypeOf returns DuckDB's name for the type of a checked value.
func TypeOf(value string) string {
	switch {
	case value[0] == '{':
		return "OBJECT"
	case value[0] == '[':
		return "ARRAY"
	case value[0] == '"':
		return "VARCHAR"
	case value == "null":
		return "NULL"
	case value == "true" || value == "false":
		return "BOOLEAN"
	case !isInteger(value):
	case value[0] == '-':
		if _, err := strconv.ParseInt(value, 10, 64); err == nil {
			return "BIGINT"
		}
	default:
		if _, err := strconv.ParseUint(value, 10, 64); err == nil {
			return "UBIGINT"
		}
	}
	return "DOUBLE"
}
