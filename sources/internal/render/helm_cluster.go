package render

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/internal/fault"
)

// offlineKubeVersion is what a chart sees without a cluster: our client's release.
const offlineKubeVersion = "v1.37.0"

func (rel *release) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	version, constraint := rel.options.KubeVersion, rel.chart.Metadata.KubeVersion
	if rel.Cluster != nil && (constraint != "" || rel.mentions("Capabilities")) {
		live, apiVersions, err := rel.Cluster.Capabilities(rel.ctx)
		if err != nil {
			return nil, fault.From(err, fault.Observe)
		}
		version, capabilities.APIVersions, rel.out.ClusterVersion = cmp.Or(version, live), apiVersions, live
		// Another app may install a CRD at any time.
		rel.out.Volatile = rel.out.Volatile || rel.mentions("APIVersions")
	}
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, rel.options.APIVersions)
	parsed, err := common.ParseKubeVersion(cmp.Or(version, offlineKubeVersion))
	if err != nil {
		return nil, rel.failure("Write kubeVersion like 1.34.0.", "%v", err)
	}
	// As in Argo CD. A vendor's suffix would count as a prerelease, which fails comparisons such as >=1.21.
	parsed.Version = parsed.String()
	capabilities.KubeVersion = *parsed
	if constraint != "" && !chartutil.IsCompatibleRange(constraint, parsed.String()) {
		return nil, rel.failure("Use a version of the chart that supports this cluster.", "the chart needs Kubernetes %s, not %s", constraint, parsed.Version)
	}
	return capabilities, nil
}

// mentions searches all that can be run as a template, which includes values and files.
func (rel *release) mentions(word string) bool {
	values, _ := mergeValues(rel.layers)
	data, _ := json.Marshal(values)
	found := bytes.Contains(data, []byte(word))
	eachChart(rel.chart, func(c *chart.Chart) {
		found = found || slices.ContainsFunc(c.Raw, func(file *common.File) bool { return bytes.Contains(file.Data, []byte(word)) })
	})
	return found
}

// lookup asks the cluster once for both renders, and hands each a copy that it may change.
func (rel *release) lookup(apiVersion, kind, namespace, name string) (map[string]any, error) {
	result := map[string]any{}
	if rel.Cluster == nil {
		return result, nil
	}
	rel.out.Volatile = true
	key := [4]string{apiVersion, kind, namespace, name}
	if rel.lookups[key] == nil {
		found, err := rel.Cluster.Lookup(rel.ctx, apiVersion, kind, namespace, name)
		if err == nil {
			rel.lookups[key], err = json.Marshal(pick(found == nil, result, found))
		}
		if err != nil {
			rel.lookupFailed = fault.From(err, fault.Observe)
			return nil, err
		}
	}
	return result, kjson.Unmarshal(rel.lookups[key], &result)
}
