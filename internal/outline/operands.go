package outline

import (
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

func (r *reader) operand() *Expr {
	first := r.next()
	switch {
	case first.Kind == sqltext.Number:
		return r.add(Expr{Kind: Number, Text: first.Text}, first)
	case first.Is(".") && r.peek().Kind == sqltext.Number:
		return r.add(Expr{Kind: Number, Text: "." + r.next().Text}, first)
	case first.Kind == sqltext.String:
		return r.text(first)
	case first.Kind == sqltext.Placeholder:
		return r.add(Expr{Kind: Parameter, Text: first.Text}, first)
	case first.Is("*"):
		return r.star("", first)
	case first.IsAny("(", "[", "{"):
		return r.bracketed(first)
	case first.Kind == sqltext.Word:
		return r.word(first)
	case first.Kind == sqltext.QuotedName:
		return r.named(first)
	default:
		r.giveUp()
		return r.add(Expr{}, first)
	}
}

// text gives Other for a string with escapes, whose value only the database knows for sure.
func (r *reader) text(term sqltext.Token) *Expr {
	if !strings.ContainsAny(term.Text[:1], `'"`) || r.syntax.Backslashes && strings.Contains(term.Text, `\`) {
		return r.add(Expr{}, term)
	}
	return r.add(Expr{Kind: String, Text: term.Name()}, term)
}

func (r *reader) star(qualifier string, first sqltext.Token) *Expr {
	for r.sees("exclude", "replace", "rename") && r.ahead(1).Is("(") {
		r.at++
		r.skipBrackets()
	}
	return r.add(Expr{Kind: Star, qualifier: qualifier}, first)
}

// bracketed takes the bracket that has been passed.
func (r *reader) bracketed(open sqltext.Token) *Expr {
	if open.Is("(") && r.seesQuery() {
		return r.add(Expr{Kind: Subquery, Query: r.subquery()}, open)
	}
	var made Expr
	r.arguments(&made)
	if open.Is("(") && len(made.Args) == 1 {
		made.Args[0].Span = r.spanFrom(open)
		return made.Args[0]
	}
	return r.add(made, open)
}

// constants are the words that are values, and name no column.
var constants = engine.NewNameSet("true false unknown all current_date current_time current_timestamp localtime localtimestamp current_user")

func (r *reader) word(first sqltext.Token) *Expr {
	switch word := strings.ToLower(first.Text); {
	case word == "null":
		return r.add(Expr{Kind: Null}, first)
	case word == "case":
		return r.choice(first)
	case word == "interval" && !r.sees(",", ")", "from"):
		amount := r.expr(signLevel)
		if units[strings.TrimSuffix(strings.ToLower(r.peek().Text), "s")] {
			r.at++
		}
		return r.add(Expr{Kind: Cast, Op: word, Args: []*Expr{amount}}, first)
	case word == "array" && r.sees("["):
		return r.bracketed(r.next())
	case r.peek().Kind == sqltext.String && (engine.FamilyOf(word) != engine.OtherFamily || first.End == r.peek().Start):
		return r.add(Expr{Kind: Cast, Op: word, Args: []*Expr{r.text(r.next())}}, first)
	case constants[word] && !r.sees("("):
		return r.add(Expr{Text: word}, first)
	default:
		return r.named(first)
	}
}

var units = engine.NewNameSet("microsecond millisecond second minute hour day week month quarter year")

// named reads a column or a call.
func (r *reader) named(first sqltext.Token) *Expr {
	qualifier, name := "", first.Name()
	for r.take(".") {
		if r.take("*") {
			return r.star(name, first)
		}
		qualifier, name = name, r.next().Name()
	}
	if !r.take("(") {
		return r.add(Expr{Kind: Column, Text: name, qualifier: qualifier}, first)
	}
	switch name = strings.ToLower(name); {
	case name == "cast" || name == "try_cast":
		operand := r.expr(0)
		r.expect("as")
		typeName := strings.ToLower(r.peek().Name())
		r.skipTo()
		r.expect(")")
		return r.add(Expr{Kind: Cast, Op: typeName, Args: []*Expr{operand}}, first)
	case r.seesQuery():
		return r.add(Expr{Kind: Subquery, Op: name, Query: r.subquery()}, first)
	default:
		return r.call(name, first)
	}
}

func (r *reader) call(name string, first sqltext.Token) *Expr {
	made := Expr{Kind: Call, Op: name, Distinct: r.take("distinct")}
	if name == "extract" {
		r.skipTo("from")
	}
	r.arguments(&made)
	if r.sees("within") && r.ahead(1).Is("group") {
		r.at += 2
		r.expect("(")
		made.Order, _ = r.orderBy()
		r.expect(")")
	}
	if r.sees("filter") && r.ahead(1).Is("(") {
		r.at += 2
		r.take("where")
		made.Conditions = []*Expr{r.expr(0)}
		r.expect(")")
	}
	if r.take("over") {
		made.Windowed = true
		r.window(&made)
	}
	return r.add(made, first)
}

// argumentWords stand between the arguments of some functions.
var argumentWords = []string{",", ":", "from", "for", "as", "using", "separator", "both", "leading", "trailing", "placing"}

// arguments reads up to a closing bracket, and passes it.
func (r *reader) arguments(made *Expr) {
	for !r.lost && !r.take(")", "]", "}") {
		switch {
		case r.take(argumentWords...):
		case r.sees("order"):
			made.Order, _ = r.orderBy()
		default:
			made.Args = append(made.Args, r.expr(0))
		}
	}
}

func (r *reader) window(made *Expr) {
	if !r.next().Is("(") {
		return // it has a name
	}
	made.Partition = []*Expr{}
	if r.take("partition") {
		r.expect("by")
		for more := true; more; more = r.take(",") {
			made.Partition = append(made.Partition, r.expr(0))
		}
	}
	r.skipTo("order")
	made.Order, _ = r.orderBy()
	r.skipTo()
	r.expect(")")
}

// shortSubject bounds one that is repeated, so that a CASE within it cannot multiply the work.
const shortSubject = 80

// choice reads a CASE. Where that compares one short subject with several values, each becomes a condition of its own.
func (r *reader) choice(first sqltext.Token) *Expr {
	made := Expr{Kind: Case}
	var subject *Expr
	if !r.sees("when") {
		subject = r.expr(0)
	}
	if subject != nil && subject.End-subject.Start > shortSubject {
		made.Conditions = []*Expr{subject}
		subject = nil
	}
	for r.take("when") {
		start := r.peek()
		condition := r.expr(0)
		if subject != nil {
			condition = r.add(Expr{Kind: Operator, Op: "=", Args: []*Expr{subject, condition}}, start)
		}
		r.expect("then")
		made.Conditions = append(made.Conditions, condition)
		made.Args = append(made.Args, r.expr(0))
	}
	if r.take("else") {
		made.Args = append(made.Args, r.expr(0))
	}
	r.expect("end")
	return r.add(made, first)
}

// suffixed reads any casts, subscripts and the like after an operand.
func (r *reader) suffixed(e *Expr, first sqltext.Token) *Expr {
	for {
		made := Expr{}
		switch {
		case r.sees(":") && r.ahead(1).Is(":"):
			r.at += 2
			made = Expr{Kind: Cast, Op: r.typeName()}
		case r.take("["):
			r.skipTo()
			r.expect("]")
		case r.take("collate", "."):
			r.next()
		case r.sees("at") && r.ahead(1).Is("time") && r.ahead(2).Is("zone"):
			r.at += 3
			r.operand()
		default:
			return e
		}
		made.Args = []*Expr{e}
		e = r.add(made, first)
	}
}

// typeName returns the first word of a type.
func (r *reader) typeName() string {
	name := strings.ToLower(r.next().Name())
	r.take("precision", "varying")
	r.skipBrackets()
	if r.sees("with", "without") && r.ahead(1).Is("time") && r.ahead(2).Is("zone") {
		r.at += 3
	}
	return name
}
