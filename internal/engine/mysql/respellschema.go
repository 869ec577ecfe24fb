package mysql

import (
	"sqlward/internal/engine"
	"sqlward/internal/engine/sqltext"
)

// respellSchemaChange applies the rules for definitions. They keep out of brackets and queries, where their words could be names.
func (r *respelling) respellSchemaChange() {
	switch {
	case r.hasWordsAt(0, "create table"):
		r.respellCreateTable()
	case r.at(0).Is("alter"):
		r.respellAlterTable()
	case r.at(0).Is("create") && !sqltext.Terms(r.tokenList[:min(3, len(r.texts))]).Has("index"):
		for i := range r.texts {
			r.putPhrase(i, "view if not exists", "view")
		}
	default:
		r.putPhrase(1, "tables", "table")
		if last := len(r.texts) - 1; r.endsOperand(last - 1) {
			r.putPhrase(last, "nowait", "")
		}
		r.respellOptions(0, len(r.texts))
		if r.at(0).Is("create") {
			r.respellIndexOptions(r.pastBrackets(0), len(r.texts))
		}
	}
}

func (r *respelling) respellCreateTable() {
	at := r.pastName(r.past(2, "if not exists"))
	if r.at(at).Is("(") && !r.startsQuery(at+1) && !r.at(at+1).Is("like") {
		r.forEachItem(at+1, r.respellDefinition)
		at = r.pastBrackets(at)
	}
	options, _ := sqltext.Terms(r.tokenList).Skip(at).Cut("select", "values", "as", "like", "table")
	r.respellOptions(at, at+len(options))
}

func (r *respelling) respellAlterTable() {
	r.putPhrase(1, "online", "")
	at := r.past(r.past(1, "online"), "ignore")
	if !r.at(at).Is("table") {
		return
	}
	r.putPhrase(at+1, "if exists", "")
	at = r.pastName(r.past(at+1, "if exists"))
	r.putPhrase(at, "nowait", "")
	r.forEachItem(r.past(at, "nowait"), r.respellAlteration)
}

// forEachItem gives visit the first place of each item in a list, and the place after its last.
func (r *respelling) forEachItem(at int, visit func(first, end int)) {
	list, _ := sqltext.Terms(r.tokenList).Skip(at).Cut()
	for _, item := range list.Items() {
		visit(at, at+len(item))
		at += len(item) + 1
	}
}

// respellAlteration takes one clause of an ALTER TABLE. Each is respelled as one that does as much to the rows.
func (r *respelling) respellAlteration(first, end int) {
	for i := first; i < end; i++ {
		r.putPhrase(i, "if exists", "")
		r.putPhrase(i, "if not exists", "")
	}
	subject := r.past(r.past(r.past(first+1, "column"), "if exists"), "if not exists")
	switch verb := r.at(first); {
	case r.hasWordsAt(first, "add system versioning"):
		r.put(first, first+3, "force")
	case r.hasWordsAt(first, "drop system versioning"):
		r.put(first+1, first+3, "column row_end")
	case r.hasWordsAt(first, "drop period"):
		r.putPhrase(r.past(first+2, "if exists"), "for", "")
		if first+2 < end {
			r.put(first+1, first+2, "check")
		}
	case verb.Is("add") && r.at(subject).Is("("):
		r.forEachItem(subject+1, r.respellDefinition)
	case verb.IsAny("add", "modify") && !r.at(subject).Is("partition"):
		r.respellDefinition(subject, end)
	case verb.Is("change"):
		r.respellColumn(subject+1, end)
	case verb.Is("alter") && r.at(subject).IsAny("index", "key"):
		r.put(subject, subject+1, "index")
		r.respellIndexOptions(r.past(subject+1, "if exists")+1, end)
	case verb.Is("alter") && r.hasWordsAt(subject+1, "set default"):
		r.bracketDefault(subject + 2)
	default:
		r.respellOptions(first, end)
	}
}

// respellDefinition takes a column, an index, a constraint or a period.
func (r *respelling) respellDefinition(first, end int) {
	period := r.past(first+1, "if not exists")
	switch start := r.at(first); {
	case start.Is("period") && r.at(period).Is("for") && r.at(period+2).Is("("):
		r.put(first, period+2, "check (")
		r.follow(r.pastBrackets(period)-1, ")")
	case r.hasWordsAt(first, "vector key"), r.hasWordsAt(first, "vector index"):
		r.put(first, first+1, "")
		r.respellIndexOptions(r.tokenList[:end].pastBrackets(first), end)
	case start.IsAny("constraint", "primary", "unique", "index", "key", "fulltext", "spatial", "foreign", "check"):
		columnsEnd := r.tokenList[:end].pastBrackets(first)
		if columnsEnd-4 > first && !r.at(columnsEnd-4).IsAny("(", ",") {
			r.putPhrase(columnsEnd-3, "without overlaps", "")
		}
		if !r.at(columnsEnd).Is("references") {
			r.respellIndexOptions(columnsEnd, end)
		}
	default:
		r.respellColumn(first, end)
	}
}

func (r *respelling) respellIndexOptions(first, end int) {
	for i := first; i < end; i++ {
		switch {
		case r.at(i).Is("ignored"):
			r.put(i, i+1, "visible")
			r.putPhrase(i-1, "not", "")
		case r.at(i).IsAny("m", "distance") && r.at(i+1).Is("="):
			r.put(i, i+3, "")
		}
	}
}

// respellColumn takes a column's definition, from its name on.
func (r *respelling) respellColumn(name, end int) {
	if r.at(name+1).IsAny("uuid", "inet4", "inet6") {
		r.put(name+1, name+2, "int")
	}
	for i := name + 2; i < end && !r.at(i).IsAny("references", "after"); i++ {
		switch token := r.at(i); {
		case token.Is("("):
			i = r.pastBrackets(i) - 1
		case token.Is("default") && !r.at(i-1).IsAny("serial", "collate", "column_format", "storage"):
			i = r.bracketDefault(i) - 1
		case token.Is("persistent") && r.at(i-1).Is(")"):
			r.put(i, i+1, "stored")
		case token.IsAny("compressed", "ref_system_id") && r.at(i+1).Is("="):
			r.put(i, i+3, "")
		case token.Is("compressed"):
			r.put(i, i+1, "")
		case token.IsAny("with", "without") && r.hasWordsAt(i+1, "system versioning"):
			r.put(i, i+3, "")
		case r.hasWordsAt(i, "as row") && r.at(i+2).IsAny("start", "end"):
			r.put(i+1, i+3, "(1)")
		}
	}
}

// bracketDefault takes the place of a DEFAULT, and returns the place after its value. The parser takes most expressions there only in brackets.
func (r *respelling) bracketDefault(i int) int {
	value := r.at(i + 1)
	if !value.IsName() || value.IsDigits() || value.IsAny("next", "null") {
		return i + 1
	}
	end := r.pastOperand(i + 1)
	r.follow(i, " (")
	r.follow(end-1, ")")
	return end
}

// storageOptions are those of MariaDB's table options that only tell how rows are stored, and that the parser lacks or takes in fewer forms.
var storageOptions = engine.NewNameSet("encrypted encryption_key_id page_compressed page_compression_level")

// respellOptions takes the options of a table, or those of a statement.
func (r *respelling) respellOptions(first, end int) {
	for i := first; i < end; i++ {
		value := r.past(i+1, "=")
		switch token := r.at(i); {
		case token.Is("("):
			i = r.pastBrackets(i) - 1
		case token.Is("algorithm"):
			r.putPhrase(value, "nocopy", "default")
		case token.Is("charset"), token.Is("set") && r.at(i-1).IsAny("character", "char"):
			r.putPhrase(value, "default", "utf8")
		case token.Is("row_format"):
			r.putPhrase(value, "page", "default")
		case r.hasWordsAt(i, "with system versioning"):
			r.put(i, i+3, "comment ''")
		case token.IsName() && storageOptions[engine.LowerASCII(token.Name())] && value > i+1:
			r.put(i, value+1, "comment ''")
		}
	}
}
