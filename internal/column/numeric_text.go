package column

import "github.com/apache/arrow-go/v18/arrow"

const numericTextKey = "dsscan:numeric_text"

// NumericText returns the metadata that marks a field as text of digits only, such as the
// partition key in month=01, which compares as a number with a number.
func NumericText() arrow.Metadata {
	return arrow.NewMetadata([]string{numericTextKey}, []string{"true"})
}

// IsNumericText reports whether a field is text that is marked with [NumericText].
func IsNumericText(field arrow.Field) bool {
	mark, _ := field.Metadata.GetValue(numericTextKey)
	return mark == "true" && FamilyOf(field.Type) == Texts
}
