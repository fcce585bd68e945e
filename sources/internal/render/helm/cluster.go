package helm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/internal/fault"
)

// offlineKubeVersion is the version that a chart sees without a cluster. It is that of our client library.
const offlineKubeVersion = "v1.37.0"

func (rel *release) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	version, constraint := rel.options.KubeVersion, rel.chart.Metadata.KubeVersion
	if rel.Cluster != nil && (constraint != "" || rel.mentions("Capabilities")) {
		live, apiVersions, err := rel.Cluster.Capabilities(rel.Context())
		if err != nil {
			return nil, fault.From(err, fault.Observe)
		}
		if rel.mentions("APIVersions") {
			texts := rel.texts()
			// Another app may install a CRD at any time.
			rel.Output.Volatile, rel.Output.APIGroups = true, namedGroups(texts, apiVersions)
			if apiVersions, err = answeredAPIs(texts, apiVersions); err != nil {
				return nil, err
			}
		}
		version, capabilities.APIVersions, rel.Output.ClusterVersion = cmp.Or(version, live), apiVersions, live
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, rel.options.APIVersions)
	parsed, err := common.ParseKubeVersion(cmp.Or(version, offlineKubeVersion))
	if err != nil {
		return nil, rel.failure("Write kubeVersion like 1.34.0.", "%v", err)
	}
	// Drop a vendor's suffix such as -gke.1, as Argo CD does. It would count as a prerelease, which fails a
	// constraint such as >=1.21.
	parsed.Version = parsed.String()
	capabilities.KubeVersion = *parsed
	if constraint != "" && !chartutil.IsCompatibleRange(constraint, parsed.String()) {
		return nil, rel.failure("Use a version of the chart that supports this cluster.", "the chart needs Kubernetes %s, not %s", constraint, parsed.Version)
	}
	return capabilities, nil
}

// texts is all that can run as a template. With tpl, that includes values and plain files.
func (rel *release) texts() [][]byte {
	values, _ := mergeValues(rel.layers)
	data, _ := json.Marshal(values)
	texts := [][]byte{data}
	eachChart(rel.chart, func(c *chart.Chart) {
		for _, file := range c.Raw {
			// A subchart's archive has been unpacked, and a README speaks of much that no template does.
			if path.Ext(file.Name) != ".tgz" && file.Name != "README.md" {
				texts = append(texts, file.Data)
			}
		}
	})
	return texts
}

func (rel *release) mentions(word string) bool {
	return slices.ContainsFunc(rel.texts(), func(text []byte) bool { return bytes.Contains(text, []byte(word)) })
}

// lookup is the template function. A chart is rendered twice, but the cluster is asked only once. Each call
// gets its own copy, because a template may change it.
func (rel *release) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	result := map[string]any{}
	if rel.Cluster == nil || rel.pretence.emptyCluster {
		return result, nil
	}
	rel.Output.Volatile = true
	key := [4]string{apiVersion, kind, namespace, name}
	if rel.lookups[key] == nil {
		found, err := rel.Cluster.Lookup(rel.Context(), apiVersion, kind, namespace, name)
		if found == nil {
			found = result
		}
		if err == nil {
			rel.lookups[key], err = json.Marshal(found)
		}
		if err != nil {
			rel.lookupFailed = fault.From(err, fault.Observe)
			return nil, err
		}
	}
	return result, kjson.Unmarshal(rel.lookups[key], &result)
}
