package plan

// A Spell adds the JSON text of a column, by which values that have no order, such as lists, can be sorted.
type Spell struct{ Of, Text ID }

func (s Spell) Columns(n *Node) []ID { return append(n.Inputs[0].Columns(), s.Text) }
func (Spell) Needs(int) Needs        { return Needs{Partitioning: AnyTask, Order: PassesOrder} }
func (Spell) Gives() Gives           { return Gives{Rows: SameRows, Order: InputOrder} }

func (s Spell) Prune(used Set) Step {
	used.Add(s.Of)
	return s
}
