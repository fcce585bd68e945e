package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	goyaml "go.yaml.in/yaml/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources"
)

// valuesReference is an entry of a HelmRelease's valuesFrom.
type valuesReference struct {
	Kind, Name, ValuesKey, TargetPath string
	Optional, Literal                 bool
}

// values are those that helm-controller gives to Helm.
type values struct {
	merged map[string]any
	// integers repeat the whole numbers that a targetPath has set. All other numbers are floats, which a template prints otherwise.
	integers []sources.Parameter
	// secret has what each Secret gives by itself. It is filled in even if another reference fails.
	secret foreign.SecretValues
}

// composeValues merges the references in their order, and the inline values over them.
func composeValues(spec releaseSpec, namespace string, lookup foreign.Lookup) (v values, problem *fault.Error) {
	var inline map[string]any
	// The CRD takes only an object here.
	_ = json.Unmarshal(spec.Values, &inline)
	v.merged = map[string]any{}
	lost := false
	for _, ref := range spec.ValuesFrom {
		key := cluster.Key{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}
		text, found, unreadable := ref.read(key, lookup)
		own := map[string]any{}
		if problem = cmp.Or(problem, unreadable); !found {
			// Earlier releases still have the values of a Secret that is gone. Only a targetPath tells where.
			if ref.Kind == "Secret" && ref.TargetPath != "" && ref.addTo(own, "") == nil {
				v.secret.Given = append(v.secret.Given, own)
			} else if ref.Kind == "Secret" {
				lost = true
			}
			continue
		}
		err := ref.addTo(own, text)
		if ref.TargetPath == "" {
			v.merged = loader.MergeMaps(v.merged, own)
		} else if err == nil {
			// This is Flux's order. The merge shares maps with inline, so the path may beat an inline value at the end too.
			v.merged = loader.MergeMaps(v.merged, inline)
			err = ref.addTo(v.merged, text)
			if _, notWhole := strconv.ParseInt(text, 10, 64); notWhole == nil && !ref.Literal {
				v.integers = append(v.integers, sources.Parameter{Name: ref.TargetPath, Value: text})
			}
		}
		if err != nil {
			// The parser's error would quote the values.
			problem = cmp.Or(problem, fault.New(fault.Read, fault.Render, "Correct it, or the reference's targetPath.", "the key %s of %s holds no valid values", ref.key(), key))
		}
		if ref.Kind == "Secret" {
			// The merged values may share maps with own, and are changed in place.
			own = map[string]any{}
			_ = ref.addTo(own, text)
			v.secret.Given, lost = append(v.secret.Given, own), lost || err != nil
		}
	}
	v.merged = loader.MergeMaps(v.merged, inline)
	if lost {
		v.secret.Lost = &foreign.OtherValues{Merged: v.merged, Inline: inline}
	}
	v.integers = slices.DeleteFunc(v.integers, v.overrides)
	return v, problem
}

func (ref valuesReference) key() string { return cmp.Or(ref.ValuesKey, "values.yaml") }

func (ref valuesReference) read(key cluster.Key, lookup foreign.Lookup) (text string, found bool, problem *fault.Error) {
	object, err := lookup(key)
	if err != nil {
		return "", false, fault.From(err, fault.Read)
	}
	var plain struct{ Data map[string]string }
	var secret struct{ Data map[string][]byte }
	switch {
	case object == nil:
	case ref.Kind == "Secret" && object.Decode(&secret) == nil:
		_, found = secret.Data[ref.key()]
		text = string(secret.Data[ref.key()])
	case object.Decode(&plain) == nil:
		text, found = plain.Data[ref.key()]
	}
	switch {
	case found || ref.Optional:
		return text, found, nil
	case object == nil:
		return "", false, fault.New(fault.Read, fault.NotFound, "Create it, or mark it optional.", "%s, which holds its values, does not exist", key)
	}
	return "", false, fault.New(fault.Read, fault.NotFound, "Add the key, or correct valuesKey.", "%s has no key %s", key, ref.key())
}

var literally = strings.NewReplacer(`\`, `\\`, `,`, `\,`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`)

// addTo sets a reference's text in values: as YAML, or at its targetPath as Helm's --set would.
func (ref valuesReference) addTo(values map[string]any, text string) error {
	quotedBy := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case ref.TargetPath == "":
		return yaml.Unmarshal([]byte(text), &values)
	case ref.Literal:
		return strvals.ParseIntoString(ref.TargetPath+"="+literally.Replace(text), values)
	case quotedBy(`'`) || quotedBy(`"`):
		return strvals.ParseIntoString(ref.TargetPath+"="+strings.Trim(text, `'"`), values)
	}
	return strvals.ParseInto(ref.TargetPath+"="+text, values)
}

// json cannot fail: the values came from YAML.
func (v values) json() []byte {
	encoded, _ := json.Marshal(v.merged)
	return encoded
}

// overrides reports whether a later value has replaced a parameter's.
func (v values) overrides(parameter sources.Parameter) bool {
	var trial values
	_ = json.Unmarshal(v.json(), &trial.merged)
	return strvals.ParseInto(parameter.Name+"="+parameter.Value, trial.merged) != nil || !slices.Equal(trial.json(), v.json())
}

// digest is the configDigest that a release with these values has in its HelmRelease's history.
func (v values) digest() string {
	sum := sha256.New()
	if len(v.merged) > 0 {
		ordered := yaml.JSONObjectToYAMLObject(v.merged)
		sortKeys(ordered)
		_ = goyaml.NewEncoder(sum).Encode(ordered)
	}
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

func sortKeys(content any) {
	switch content := content.(type) {
	case goyaml.MapSlice:
		slices.SortFunc(content, func(a, b goyaml.MapItem) int { return strings.Compare(a.Key.(string), b.Key.(string)) })
		for _, item := range content {
			sortKeys(item.Value)
		}
	case []any:
		for _, item := range content {
			sortKeys(item)
		}
	}
}

// WithStandIns gives values, in JSON, with a made-up text in place of each that is one of the secrets.
func WithStandIns(encoded []byte, secrets []string) []byte {
	var replace func(content any) any
	replace = func(content any) any {
		switch content := content.(type) {
		case map[string]any:
			for key, value := range content {
				content[key] = replace(value)
			}
		case []any:
			for i, item := range content {
				content[i] = replace(item)
			}
		case string:
			if i := slices.Index(secrets, content); i >= 0 {
				standIn, _ := sources.StandIns(strconv.Itoa(i))
				return standIn
			}
		}
		return content
	}
	var v values
	_ = json.Unmarshal(encoded, &v.merged)
	replace(v.merged)
	return v.json()
}
