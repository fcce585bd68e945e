package mask

import (
	"encoding/base64"
	"slices"
	"strings"
)

// OwnValues lists the values of some Secrets, each of which is a manifest's or a live object's content. It leaves out a value that
// is a part of one of the names, which are shown anyway: the user "postgres" must not hide the StatefulSet "postgres".
func OwnValues(secrets []map[string]any, names []string) (values []string) {
	for _, secret := range secrets {
		for _, section := range []string{"data", "stringData"} {
			entries, _ := secret[section].(map[string]any)
			for _, entry := range entries {
				value, _ := entry.(string)
				if decoded, err := base64.StdEncoding.DecodeString(value); err == nil && section == "data" {
					value = string(decoded)
				}
				if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(name, strings.TrimSpace(value)) }) {
					values = append(values, value)
				}
			}
		}
	}
	return values
}
