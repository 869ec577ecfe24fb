package tabular

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"sqlward/internal/engine"
	"sqlward/internal/engine/duckdb/dialect"
)

const (
	// maxFields and maxDepth bound a struct. An object that has more is kept as JSON.
	maxFields = 200
	maxDepth  = 30
)

// A shape is what all the values at one place in some JSON have in common.
type shape struct {
	// kinds holds jsontext's letter for each kind that was met, but for null. Both truths are 't'.
	kinds string
	// mixed is true once the values can only be kept as JSON.
	mixed bool

	numbers numberTally
	times   momentTally
	// notTimes is true once a string was not a date or a time in ISO 8601's form.
	notTimes bool
	element  *shape
	fields   []*field
	byKey    map[string]*field
	mostKeys int

	// convert is set by settle, and is nil for a value that is written as it is.
	convert func(string) string
	asJSON  bool
}

// A field is one key of an object. name is what it is written as.
type field struct {
	key, name string
	shape
}

func (s *shape) observe(decoder *jsontext.Decoder) error {
	kind := decoder.PeekKind()
	if kind == 'f' {
		kind = 't'
	}
	if kind != 'n' && kind != 0 && !strings.ContainsRune(s.kinds, rune(kind)) {
		s.kinds += string(rune(kind))
	}
	s.mixed = s.mixed || decoder.StackDepth() > maxDepth
	switch {
	case s.mixed:
		return decoder.SkipValue()
	case kind == '{':
		return eachMember(decoder, func(key string) error { return s.field(key).observe(decoder) })
	case kind == '[':
		s.element = cmp.Or(s.element, &shape{})
		return eachElement(decoder, func() error { return s.element.observe(decoder) })
	}
	token, err := decoder.ReadToken()
	switch {
	case err != nil:
		return err
	case kind == '0':
		s.numbers.mark = '.'
		if !s.numbers.add(token.String()) {
			s.numbers.objection = "no type holds all its numbers"
		}
	case kind == '"' && !s.notTimes:
		text := token.String()
		s.notTimes = len(text) < len("2006-01-02") || text[4] != '-' || !s.times.add(text)
	}
	return nil
}

// field returns the shape of a key's values. Past the bound on keys, that is one which is not kept.
func (s *shape) field(key string) *shape {
	if known := s.byKey[key]; known != nil {
		return &known.shape
	}
	if len(s.fields) == cmp.Or(s.mostKeys, maxFields) {
		s.mixed = true
		return &shape{mixed: true}
	}
	if s.byKey == nil {
		s.byKey = map[string]*field{}
	}
	added := &field{key: key}
	s.byKey[key] = added
	s.fields = append(s.fields, added)
	return &added.shape
}

func eachMember(decoder *jsontext.Decoder, read func(key string) error) error {
	return eachElement(decoder, func() error {
		key, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		return read(key.String())
	})
}

// eachElement reads an opening bracket, calls read until the closing one is next, and reads that.
func eachElement(decoder *jsontext.Decoder, read func() error) error {
	_, err := decoder.ReadToken()
	for next := decoder.PeekKind(); err == nil && next != ']' && next != '}'; next = decoder.PeekKind() {
		err = read()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (f *field) column(settings engine.FileSettings) Column {
	column := Column{Headings: []string{strings.ReplaceAll(f.key, "\x00", "")}, Type: textType, WrittenAs: textType}
	if settings.KeepsText(f.key) {
		f.asJSON = f.mixed || strings.ContainsAny(f.kinds, "{[")
		return column
	}
	column.Type, column.WrittenAs = f.settle()
	if len(f.kinds) > 1 && !f.asJSON {
		column.Comment = "Text, since it mixes strings, numbers or truths."
	} else if _, objection := f.numbers.sqlType(); objection != "" {
		column.Comment = "Text, since " + objection + "."
	}
	return column
}

// settle returns the type of the values, and the one as which they are written.
func (s *shape) settle() (typ, written string) {
	switch {
	case s.mixed, s.kinds == "{" && s.fields == nil, len(s.kinds) > 1 && strings.ContainsAny(s.kinds, "{["):
		s.asJSON = true
		return "JSON", textType
	case s.kinds == "{":
		return s.settleStruct()
	case s.kinds == "[":
		typ, written = s.element.settle()
		return typ + "[]", written + "[]"
	case s.kinds == "t":
		typ = "BOOLEAN"
	case s.kinds == "0":
		typ, _ = s.numbers.sqlType()
	case s.kinds == `"` && !s.notTimes:
		if typ, _ = s.times.sqlType(); typ != "" {
			s.convert = s.times.value
		}
	}
	typ = cmp.Or(typ, textType)
	return typ, typ
}

func (s *shape) settleStruct() (typ, written string) {
	var keys, types, writtenTypes []string
	for _, f := range s.fields {
		keys = append(keys, strings.ReplaceAll(f.key, "\x00", ""))
	}
	for i, name := range distinct(keys) {
		s.fields[i].name = name
		typ, written := s.fields[i].settle()
		types = append(types, dialect.Syntax.Display(name)+" "+typ)
		writtenTypes = append(writtenTypes, dialect.Syntax.Display(name)+" "+written)
	}
	return "STRUCT(" + strings.Join(types, ", ") + ")", "STRUCT(" + strings.Join(writtenTypes, ", ") + ")"
}

func (s *shape) write(decoder *jsontext.Decoder, out *lineWriter) error {
	switch kind := decoder.PeekKind(); {
	case kind == 'n':
		out.null()
		return decoder.SkipValue()
	case s.asJSON:
		value, err := decoder.ReadValue()
		value = slices.Clone(value)
		err = cmp.Or(err, value.Compact())
		out.text(string(value))
		return err
	case kind == '{':
		defer out.close('}')
		return s.writeFields(decoder, out)
	case kind == '[' && s.element != nil:
		out.open('[')
		defer out.close(']')
		return eachElement(decoder, func() error { return s.element.write(decoder, out) })
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	text := token.String()
	if s.convert != nil {
		text = s.convert(text)
	}
	out.text(text)
	return nil
}

// writeFields leaves the object open.
func (s *shape) writeFields(decoder *jsontext.Decoder, out *lineWriter) error {
	out.open('{')
	return eachMember(decoder, func(key string) error {
		f := s.byKey[key]
		if f == nil {
			return decoder.SkipValue() // the file has changed, as the caller will find
		}
		out.key(f.name)
		return f.write(decoder, out)
	})
}
