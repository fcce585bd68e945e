package helm

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/reconsole/reconsole/internal/text"
)

// echoes are the places at which Helm and Go's templates print a value, in whatever form a template has given it.
var echoes = []struct {
	pattern *regexp.Regexp
	instead string
}{
	// The reason would quote a part of the value, as with a password that has {{ in it.
	{regexp.MustCompile(`(?s)cannot parse template ".*`), "the value is not a valid template"},
	{regexp.MustCompile(`error during tpl function execution for "(?:[^"\\]|\\.)*": `), ""},
	{regexp.MustCompile(`(?s)(range can't iterate over|if/with can't use) .*`), "$1 a value of this type"},
	{regexp.MustCompile(`(?s)can't use .* (to iterate over more than one variable)`), "can't use a value of this type $1"},
	{regexp.MustCompile(`(?s)(type mismatch on \S+): .*`), "$1: a subchart's values must be a map"},
}

var (
	// failedCall is a function's own error. Those of include and tpl are further traces.
	failedCall = regexp.MustCompile(`error calling (\w+): `)
	quotation  = regexp.MustCompile("(?s)\"(?:[^\"\\\\]|\\\\.)*\"|\\B'.+?'\\B|`.*`")
	// templateText is the part of a trace that only repeats the templates.
	templateText = regexp.MustCompile(`[^\s():]+/templates/[^():\n]+(?::\d+)*|executing "[^"]*" at <.*?>:`)
)

// redact takes the values out of an error of Helm's. Any value may be a password, and errors reach logs, records and Events.
func (rel *release) redact(err error) string {
	values := rel.secrets()
	// A value that looks like a part of a trace goes first, or it would be cut in pieces and kept as one.
	message := text.Scrub(err.Error(), slices.DeleteFunc(slices.Clone(values), func(value string) bool {
		return !strings.Contains(value, " ") && !strings.Contains(value, "/templates/")
	}))
	for _, echo := range echoes {
		message = echo.pattern.ReplaceAllString(message, echo.instead)
	}
	if calls := failedCall.FindAllStringSubmatchIndex(message, -1); calls != nil {
		last := calls[len(calls)-1]
		if name, end := message[last[2]:last[3]], last[1]; name != "include" && name != "tpl" {
			message = message[:end] + quotation.ReplaceAllString(message[end:], text.Mask)
		}
	}
	// What is left is the chart's own message, as from fail, which may print any value.
	redacted, from := "", 0
	for _, kept := range templateText.FindAllStringIndex(message, -1) {
		redacted += text.Scrub(message[from:kept[0]], values) + message[kept[0]:kept[1]]
		from = kept[1]
	}
	return redacted + text.Scrub(message[from:], values)
}

// secrets lists the app's values, the chart's defaults and the data of the Secrets that it has looked up.
// It leaves out what a template spells itself. Otherwise the value "host" would garble the message "give a host".
func (rel *release) secrets() []string {
	var values []string
	var collect func(any)
	collect = func(content any) {
		switch content := content.(type) {
		case string:
			values = append(values, content)
		case int64:
			collect(float64(content))
		case float64:
			// A short number is more likely a line or a count than a PIN.
			if content >= 1000 {
				values = append(values, fmt.Sprint(content), strconv.FormatFloat(content, 'f', -1, 64))
			}
		case []any:
			for _, item := range content {
				collect(item)
			}
		case map[string]any:
			for _, value := range content {
				collect(value)
			}
		}
	}
	for _, layer := range rel.layers {
		collect(layer.Content())
	}
	for key, answer := range rel.lookups {
		if key[1] == "Secret" {
			values = append(values, secretData(answer)...)
		}
	}
	var templates []*common.File
	eachChart(rel.chart, func(c *chart.Chart) {
		collect(c.Values)
		templates = append(templates, c.Templates...)
	})
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool {
		return slices.ContainsFunc(templates, func(file *common.File) bool { return bytes.Contains(file.Data, []byte(value)) })
	})
}

// secretData decodes the values of a Secret, or of a list of Secrets.
func secretData(answer []byte) (values []string) {
	type secret struct{ Data map[string]string }
	var found struct {
		secret
		Items []secret
	}
	// The API server gave it, and whatever could be read is used.
	_ = json.Unmarshal(answer, &found)
	for _, item := range append(found.Items, found.secret) {
		for _, encoded := range item.Data {
			decoded, _ := base64.StdEncoding.DecodeString(encoded)
			values = append(values, string(decoded))
		}
	}
	return values
}
