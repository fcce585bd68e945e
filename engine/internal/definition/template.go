package definition

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"
)

const templateRemedy = "Correct the template, or give every element the parameter."

var templateOptions = []string{"missingkey=error", "missingkey=zero", "missingkey=default", "missingkey=invalid"}

// templates fills in an ApplicationSet's strings, in either of its two styles.
type templates struct {
	goStyle bool
	base    *template.Template
	parsed  map[string]*template.Template
}

func newTemplates(spec setSpec) *templates {
	t := &templates{goStyle: spec.GoTemplate, parsed: map[string]*template.Template{}}
	if t.goStyle {
		t.base = template.New("").Funcs(templateFunctions()).Option(spec.GoTemplateOptions...)
	}
	return t
}

// fill returns a copy of value with each string, keys included, filled in on its own.
func (t *templates) fill(value any, values params) (filled any, err error) {
	switch value := value.(type) {
	case string:
		return t.text(value, values)
	case []any:
		items := make([]any, len(value))
		for i := 0; i < len(value) && err == nil; i++ {
			items[i], err = t.fill(value[i], values)
		}
		return items, err
	case map[string]any:
		fields := make(map[string]any, len(value))
		// A template may change the parameters, so the order must be the same each time.
		for _, key := range slices.Sorted(maps.Keys(value)) {
			child := value[key]
			if key, err = t.text(key, values); err != nil {
				return nil, err
			}
			if fields[key], err = t.fill(child, values); err != nil {
				return nil, err
			}
		}
		return fields, nil
	}
	return value, nil
}

var tag = regexp.MustCompile(`\{\{([^{}]*)\}\}`)

func (t *templates) text(source string, values params) (string, error) {
	if !strings.Contains(source, "{{") {
		return source, nil
	}
	if !t.goStyle {
		return tag.ReplaceAllStringFunc(source, func(written string) string {
			if value, known := values[strings.TrimSpace(strings.Trim(written, "{}"))]; known {
				return fmt.Sprint(value)
			}
			return written
		}), nil
	}
	parsed := t.parsed[source]
	if parsed == nil {
		var err error
		if parsed, err = t.base.New("text " + strconv.Itoa(len(t.parsed)+1)).Parse(source); err != nil {
			return "", err
		}
		t.parsed[source] = parsed
	}
	var out strings.Builder
	err := parsed.Execute(&out, values)
	return out.String(), err
}

// shape gives nested parameters the form that the style looks up.
func (t *templates) shape(nested params) params {
	if t.goStyle {
		return nested
	}
	flat := params{}
	for key, value := range flatten(nested) {
		flat[key] = value
	}
	return flat
}

func flatten(nested params) map[string]string {
	flat := map[string]string{}
	var add func(key string, value any)
	add = func(key string, value any) {
		switch value := value.(type) {
		case params:
			for name, child := range value {
				add(join(key, name), child)
			}
		case map[string]string:
			for name, child := range value {
				add(join(key, name), child)
			}
		case []any:
			for i, child := range value {
				add(join(key, strconv.Itoa(i)), child)
			}
		case nil:
			flat[key] = ""
		default:
			flat[key] = fmt.Sprint(value)
		}
	}
	add("", nested)
	return flat
}

func templateFunctions() template.FuncMap {
	functions := sprig.TxtFuncMap()
	for _, reachesOut := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, reachesOut)
	}
	addNumberFunctions(functions)
	functions["normalize"] = normalize
	functions["slugify"] = slugify
	functions["toYaml"] = func(value any) (string, error) {
		data, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(data), "\n"), err
	}
	functions["fromYaml"] = func(source string) (fields map[string]any, err error) {
		err = yaml.Unmarshal([]byte(source), &fields)
		return fields, err
	}
	functions["fromYamlArray"] = func(source string) (items []any, err error) {
		err = yaml.Unmarshal([]byte(source), &items)
		return items, err
	}
	return functions
}

var notInName = regexp.MustCompile(`[^a-z0-9.-]`)

func normalize(name string) string {
	name = notInName.ReplaceAllString(strings.ToLower(name), "-")
	return strings.Trim(name[:min(len(name), validation.DNS1123SubdomainMaxLength)], "-.")
}

// slugify takes an optional length, an optional false that allows a cut inside a word, and the text.
func slugify(args ...any) string {
	limit, wholeWords, name := 50, true, ""
	for _, arg := range args {
		switch arg := arg.(type) {
		case int:
			limit = max(arg, 0)
		case bool:
			wholeWords = arg
		case string:
			name = arg
		}
	}
	slug := strings.Trim(notInLabel.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if len(slug) <= limit {
		return slug
	}
	if boundary := strings.LastIndex(slug[:limit+1], "-"); wholeWords && boundary > 0 {
		limit = boundary
	}
	return strings.TrimRight(slug[:limit], "-")
}
