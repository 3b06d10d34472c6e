// Package uuid gives the writer of datasets short names for what package cell knows of UUIDs.
package uuid

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/internal/cell"
)

// Mark is [cell.UUIDMark].
func Mark() arrow.Metadata { return cell.UUIDMark() }

// Is is [cell.IsUUID].
func Is(field arrow.Field) bool { return cell.IsUUID(field) }

// Formatter is [cell.FieldFormatter].
func Formatter(field arrow.Field, arr arrow.Array) cell.Appender {
	return cell.FieldFormatter(field, arr)
}
