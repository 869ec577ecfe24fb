package engine

// A Trigger is the owner's code that a change to a table's rows sets off. A rule, or a default that calls a function, counts as one.
type Trigger struct {
	Name string
	// Function is the one that it runs, if it has one.
	Function Name
	Events   []Operation
	// Columns, if any, are those whose update alone fires it.
	Columns []string
	// Instead is true when it takes the place of the change.
	Instead bool
	// InPlan is true when the planner makes it a part of the statement, as it does a rule or a default.
	InPlan bool
	// InExpression is true of one that stands for a function in a default or a check.
	InExpression bool
	// Unseen, if set, tells the owner how to let the account read the trigger.
	Unseen string
	// Assumed is true of one that stands for any which the account cannot even list.
	Assumed bool
	// Body is read when it is first asked for.
	Body func() *Body
}

// A Body is what a trigger does, with all the routines that it calls.
type Body struct {
	// Statements holds the facts of each piece of SQL in it.
	Statements []Statement
	// Assigns names the columns that it sets in the row which fired it.
	Assigns []string
	// Fields names the columns that it reads or sets through OLD and NEW. Unless OnlyFields is true, it may reach the others too.
	Fields     []string
	OnlyFields bool
	// Opaque is true when it may do more than the engine can tell.
	Opaque bool
	// Irreversible is true when it may do something, other than to a table, that no rollback undoes.
	Irreversible bool
}
