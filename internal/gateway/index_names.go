package gateway

import (
	"strconv"
	"strings"

	"sqlward/internal/engine"
	"sqlward/internal/lazy"
	"sqlward/internal/policy"
)

// IndexNames makes up the names of new indexes.
type IndexNames struct {
	exposure *policy.Exposure
	// taken holds, in lower case, those that the catalog may lack.
	taken map[string]bool
}

// NewNames avoids the names of some indexes, and all that are visible. To avoid a hidden one would give it away.
func (m *Monitor) NewNames(indexes []engine.StoredIndex) IndexNames {
	names := IndexNames{exposure: m.Exposure, taken: map[string]bool{}}
	for _, index := range indexes {
		names.taken[strings.ToLower(index.Name)] = true
	}
	return names
}

// maxIndexName leaves room for a number within the 63 bytes of the strictest engine.
const maxIndexName = 55

var notInName = lazy.Regexp(`[^\pL\pN]+`)

// For takes a new name, which needs no quotes.
func (n IndexNames) For(index engine.NewIndex) string {
	words := []string{"ix", index.Table.Name}
	for _, key := range index.Keys {
		words = append(words, key.Function, key.Column)
		if key.Descends {
			words = append(words, "desc")
		}
		if key.Serves&engine.ByPrefix != 0 {
			words = append(words, "like")
		}
	}
	stem := notInName().ReplaceAllString(strings.ToLower(strings.Join(words, "_")), "_")
	stem = strings.TrimSuffix(strings.ToValidUTF8(stem[:min(len(stem), maxIndexName)], ""), "_")
	name := engine.Name{Schema: index.Table.Schema, Name: stem}
	for number := 2; n.isTaken(name); number++ {
		name.Name = stem + "_" + strconv.Itoa(number)
	}
	n.taken[name.Name] = true
	return name.Name
}

func (n IndexNames) isTaken(name engine.Name) bool {
	e := n.exposure
	return n.taken[name.Name] || e.Visible(e.Catalog.Index(name)) || e.Visible(e.Catalog.Table(name))
}
