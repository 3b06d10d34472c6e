package syntax

// The limits of a statement, beyond those of each expression in it.
const (
	MaxStatementBytes = 16 << 20
	MaxQueryDepth     = 100  // of queries within queries
	MaxTables         = 64   // in one FROM
	MaxSetOperands    = 1000 // in one chain of UNION, INTERSECT and EXCEPT
)

// A Verb says what a Statement does.
type Verb string

// The verbs.
const (
	SelectVerb     Verb = "SELECT"
	Describe       Verb = "DESCRIBE"
	Summarize      Verb = "SUMMARIZE"
	Explain        Verb = "EXPLAIN"
	ExplainAnalyze Verb = "EXPLAIN ANALYZE"
	CreateView     Verb = "CREATE VIEW"
	DropView       Verb = "DROP VIEW"
	Copy           Verb = "COPY"
	Insert         Verb = "INSERT"
	Delete         Verb = "DELETE"
)

// A Statement is one of a script's. A name in it is a node of the kind Column, which knows its place.
type Statement struct {
	Verb Verb
	At   *Node  // its first word
	Text string // without the semicolon

	// Query gives its rows. That of a DELETE selects the rows that go, from the target alone.
	Query   *Query
	Target  *Node   // a view's name; a table's name, or its path as a String
	Columns []*Node // of a view or an INSERT
	Options []Option
	Params  []string // in the order of their first use; those by position are "1", "2" and so on

	Replace  bool // CREATE OR REPLACE
	Optional bool // IF EXISTS, or IF NOT EXISTS
	ByName   bool // of an INSERT
}

// An Option is a word with any number of values: one of COPY's, or a table function's named argument.
type Option struct {
	Name   *Node
	Values []*Node
}

// A Query is a SELECT, VALUES or a set operation, with the clauses that may follow any of them.
type Query struct {
	At   *Node
	Text string // as it was written
	With []*CommonTable

	// One of these is set.
	Select *Select
	Values [][]*Node
	Set    *SetOperation
	Inner  *Query // in parentheses

	OrderBy       []Key // ORDER BY ALL is one key, of the kind AllCols
	Limit, Offset *Node

	marks int // if its text has a ?, how many parameters by position the statement has up to its end
}

// sameAs reports whether two subqueries are written alike, and take the same parameters.
func (q *Query) sameAs(other *Query) bool { return q.Text == other.Text && q.marks == other.marks }

// A CommonTable is one name of a WITH.
type CommonTable struct {
	Name    *Node
	Columns []*Node
	Query   *Query
	Uses    int // how many tables after it have its name, in the query that it belongs to
}

// A SetOperation combines two queries.
type SetOperation struct {
	Op          *Node // its Text is UNION, INTERSECT or EXCEPT
	All, ByName bool
	Left, Right *Query
}

// A Select is the clauses from SELECT to QUALIFY.
type Select struct {
	Distinct   bool
	DistinctOn []*Node
	Items      []Item
	From       []*Table
	Where      *Node
	GroupAll   bool
	GroupBy    [][]*Node // the grouping sets; a plain GROUP BY is one
	Having     *Node
	Windows    []NamedWindow
	Qualify    *Node
}

// An Item is an expression, which an Alias may name, or a star: AllCols, or a Spread.
type Item struct {
	*Node
	Replace, Rename []*Node // Aliases, which change a star's columns
}

// A NamedWindow is one entry of WINDOW.
type NamedWindow struct {
	Name *Node
	Over *Over
}

// A Table is one item of FROM.
type Table struct {
	At *Node

	// One of these is set.
	Name  *Node // a Column, or a String for a path
	Call  *Node // of a table function; its named arguments are Options
	Query *Query
	Join  *Join

	Options []Option
	Alias   *Node
	Columns []*Node
}

// A Join joins two tables.
type Join struct {
	How           string // cross, inner, left, right, full, semi or anti
	AsOf, Natural bool
	Left, Right   *Table
	On            *Node
	Using         []*Node
}

// What stands for more than an expression, in a statement.
const (
	// RowValue is the Text of a Call, for (a, b).
	RowValue = "row"
	// Scalar and Exists are Texts of a Subquery. With Args, its Text is a comparison, and it asks whether that holds for any row.
	Scalar = ""
	Exists = "exists"
)

// Placed returns n, which must be new, with the place of another node.
func (n *Node) Placed(at *Node) *Node {
	n.Source, n.Pos = at.Source, at.Pos
	return n
}

// Has reports whether n or any node below it passes a test. It does not look into subqueries.
func (n *Node) Has(test func(*Node) bool) bool {
	if n == nil {
		return false
	}
	for _, arg := range n.Args {
		if arg.Has(test) {
			return true
		}
	}
	return test(n)
}

// Rewrite offers n to replace, and then, if that returns nil, each of its arguments in the same way.
func (n *Node) Rewrite(replace func(*Node) *Node) *Node {
	if n == nil {
		return nil
	}
	if replaced := replace(n); replaced != nil {
		return replaced
	}
	args, changed := make([]*Node, len(n.Args)), false
	for i, arg := range n.Args {
		args[i] = arg.Rewrite(replace)
		changed = changed || args[i] != arg
	}
	if !changed {
		return n
	}
	return n.WithArgs(args).Placed(n)
}
