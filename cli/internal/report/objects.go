package report

import (
	"strings"

	"github.com/reconsole/reconsole/engine"
)

// Objects prints a list as kubectl does. wide adds the columns of its -o wide.
func Objects(p *Printer, list *engine.ObjectList, wide bool) {
	var header []string
	rows := make([][]span, len(list.Objects))
	add := func(title string, cell func(engine.ListedObject) string) {
		header = append(header, strings.ToUpper(strings.Join(strings.Fields(title), "-")))
		for i, object := range list.Objects {
			rows[i] = append(rows[i], plain.of(cell(object)))
		}
	}
	if list.Namespaced && list.Namespace == "" {
		add("Namespace", func(object engine.ListedObject) string { return object.ID.Namespace })
	}
	for i, column := range list.Columns {
		if (wide || !column.Wide) && strings.TrimSpace(column.Name) != "" {
			add(column.Name, func(object engine.ListedObject) string { return object.Cells[i] })
		}
	}
	p.table(strings.Join(header, " "), rows)
}

// ObjectsJSON prints {"objects": [...]}, each with all its columns by name.
func ObjectsJSON(p *Printer, list *engine.ObjectList) error {
	type objectJSON struct {
		Group     string            `json:"group"`
		Kind      string            `json:"kind"`
		Namespace string            `json:"namespace"`
		Name      string            `json:"name"`
		UID       string            `json:"uid"`
		Columns   map[string]string `json:"columns"`
	}
	return printList(p, "objects", mapped(list.Objects, func(object engine.ListedObject) objectJSON {
		id, columns := object.ID, map[string]string{}
		for i, column := range list.Columns {
			columns[column.Name] = object.Cells[i]
		}
		return objectJSON{id.Group, id.Kind, id.Namespace, id.Name, object.UID, columns}
	}))
}
