package flux

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
)

// kubeConfig names one of the two objects that can describe a remote cluster.
type kubeConfig struct {
	SecretRef    struct{ Name, Key string }
	ConfigMapRef struct{ Name string }
}

// Destination reads the Secret or the ConfigMap that spec.kubeConfig names. If that cannot be read, its name must do:
// Cluster API, for one, calls the Secret CLUSTER-kubeconfig.
func (common) Destination(object *cluster.Object, list foreign.List) foreign.Destination {
	config := decode(object.JSON).Spec.KubeConfig
	if config == nil {
		return foreign.Destination{Local: true}
	}
	kind, name, describe := "Secret", config.SecretRef.Name, config.inSecret
	if name == "" {
		kind, name, describe = "ConfigMap", config.ConfigMapRef.Name, inConfigMap
	}
	selection := foreign.Selection{Namespace: object.Key.Namespace}
	selection.Fields = "metadata.name=" + name
	var d foreign.Destination
	if found, err := list(kind, selection); err != nil {
		d.Unread = "the " + kind + " " + selection.Namespace + "/" + name
	} else if len(found) > 0 {
		d = describe(found[0])
	}
	short := strings.TrimPrefix(strings.TrimSuffix(name, "-kubeconfig"), "kubeconfig-")
	d.Names = slices.DeleteFunc(slices.Concat([]string{short}, d.Names), func(name string) bool { return name == "" })
	d.Local = foreign.IsLocalServer(d.Server)
	return d
}

// inSecret decodes only the names and the server of a kubeconfig, so its logins and plugins go no further.
func (c kubeConfig) inSecret(secret *cluster.Object) (d foreign.Destination) {
	var stored struct{ Data map[string][]byte }
	var file struct {
		Current  string `json:"current-context"`
		Contexts []struct {
			Name    string
			Context struct{ Cluster string }
		}
		Clusters []struct {
			Name    string
			Cluster struct{ Server string }
		}
	}
	// Flux reports a Secret that holds no kubeconfig.
	_ = secret.Decode(&stored)
	key := c.SecretRef.Key
	if key == "" && stored.Data["value"] == nil {
		key = "value.yaml"
	}
	_ = yaml.Unmarshal(stored.Data[cmp.Or(key, "value")], &file)
	for _, context := range file.Contexts {
		for _, entry := range file.Clusters {
			if context.Name == file.Current && entry.Name == context.Context.Cluster {
				d.Server, d.Names = entry.Cluster.Server, []string{context.Name, entry.Name}
			}
		}
	}
	return d
}

// inConfigMap reads the address, and the cluster's name at its cloud provider, such as an ARN.
func inConfigMap(configMap *cluster.Object) foreign.Destination {
	var stored struct {
		Data struct{ Address, Cluster string }
	}
	// The server has validated the ConfigMap.
	_ = configMap.Decode(&stored)
	d := foreign.Destination{Server: stored.Data.Address}
	if name := stored.Data.Cluster; name != "" {
		d.Names = []string{name, path.Base(name)}
	}
	return d
}

func (c common) Marks(resource, live *cluster.Object, _ foreign.Lookup) bool {
	owner, marked := c.TrackedBy(live.Key, foreign.MetadataOf(live))
	return marked && owner == resource.Key
}

// KeepsInDestination is true of Helm's stored releases.
func (c common) KeepsInDestination(key cluster.Key) bool {
	return c.group == helmGroup && key.Is("", "Secret") && strings.HasPrefix(key.Name, "sh.helm.release.v1.")
}
