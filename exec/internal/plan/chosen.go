package plan

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/dsscan/dsscan/expr"
)

// Chosen is a select whose list depends on the columns that there are.
type Chosen func(*arrow.Schema) ([]expr.Expr, error)

func (c Chosen) Bind(inputs []*Relation) (*Relation, error) {
	columns, err := c(inputs[0].Schema)
	if err != nil {
		return nil, err
	}
	return SelectList(columns).Bind(inputs)
}
