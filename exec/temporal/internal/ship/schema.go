package ship

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/exec/internal/shuffle"
)

// A Schema is an Arrow schema that gob can carry. It may be nil.
type Schema struct{ Arrow *arrow.Schema }

// GobEncode implements gob.GobEncoder.
func (s Schema) GobEncode() ([]byte, error) {
	if s.Arrow == nil {
		return nil, nil
	}
	return shuffle.EncodeSchema(s.Arrow)
}

// GobDecode implements gob.GobDecoder.
func (s *Schema) GobDecode(stream []byte) (err error) {
	if len(stream) > 0 {
		s.Arrow, err = shuffle.DecodeSchema(stream)
	}
	return err
}
