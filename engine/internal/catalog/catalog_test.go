package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/definition"
)

func TestWhichAppANameMeans(t *testing.T) {
	apps := map[api.AppID]Found{
		{Namespace: "prod", Name: "shop"}: {}, {Namespace: "staging", Name: "shop"}: {}, {Namespace: "prod", Name: "db"}: {},
		{Namespace: "argocd", Name: "web"}: {LivesApart: true}, {Namespace: "prod", Name: "web"}: {},
	}
	elsewhere, staging, withFlag := lookup{namespace: "default"}, lookup{namespace: "staging"}, lookup{namespace: "staging", explicit: true}
	for name, row := range map[string]struct {
		lookup           lookup
		name, want, fail string
	}{
		"no name means all":                            {withFlag, "", "[argocd/web prod/db prod/shop prod/web staging/shop]", ""},
		"the context's namespace comes first":          {staging, "shop", "[staging/shop]", ""},
		"a unique name is found anywhere":              {staging, "db", "[prod/db]", ""},
		"but not outside the namespace given with -n":  {withFlag, "db", "[]", "the namespace staging has no app db"},
		"except for an app of Argo CD or Flux":         {withFlag, "web", "[argocd/web]", ""},
		"a name with a namespace overrules -n":         {withFlag, "prod/shop", "[prod/shop]", ""},
		"a name that two namespaces have is ambiguous": {elsewhere, "shop", "[]", "2 namespaces have an app shop"},
		"an unknown name is an error":                  {withFlag, "shoq", "[]", "shoq is neither a file"},
	} {
		t.Run(name, func(t *testing.T) {
			ids, err := row.lookup.named(apps, row.name)
			if fmt.Sprint(ids) != row.want || !failsWith(err, row.fail) {
				t.Errorf("got %v, %v", ids, err)
			}
		})
	}
}

func TestAnOptionalAppAnswersToItsSuffixedName(t *testing.T) {
	apps := map[api.AppID]Found{
		{Namespace: "prod", Name: "shop"}: {}, {Namespace: "prod", Name: "shop.helm"}: {longName: "shop.helm"}, {Namespace: "prod", Name: "db"}: {longName: "db.helm"},
	}
	for name, want := range map[string]string{
		"shop": "[prod/shop]", "shop.helm": "[prod/shop.helm]", "db": "[prod/db]", "db.helm": "[prod/db]", "prod/db.helm": "[prod/db]", "dev/db.helm": "[]",
	} {
		if ids, _ := (lookup{namespace: "default"}).named(apps, name); fmt.Sprint(ids) != want {
			t.Errorf("%s means %v", name, ids)
		}
	}
}

// failsWith reports whether an error has a text. No text stands for no error.
func failsWith(err error, text string) bool {
	if err == nil {
		return text == ""
	}
	return text != "" && strings.Contains(err.Error(), text)
}

var contexts = []cluster.Context{
	{Name: "dev", Cluster: "prod", Server: "https://dev.example/"},
	{Name: "prod", Cluster: "eu-1", Server: "https://prod.example"},
	{Name: "unfinished"},
}

func TestWhichContextADestinationMeans(t *testing.T) {
	for name, row := range map[string]struct {
		to   definition.Destination
		want string
	}{
		"a context's name comes before a cluster's": {definition.Destination{Name: "prod"}, "prod"},
		"a cluster's name comes before a server":    {definition.Destination{Name: "eu-1", Server: "https://dev.example"}, "prod"},
		"a server's last slash does not count":      {definition.Destination{Server: "https://dev.example"}, "dev"},
		"on either side":                            {definition.Destination{Server: "https://prod.example/"}, "prod"},
		"an unknown name matches no empty server":   {definition.Destination{Name: "other"}, ""},
		"an unknown server matches no empty name":   {definition.Destination{Server: "https://other.example"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			if got, found := contextOf(row.to, contexts); got != row.want || found != (row.want != "") {
				t.Errorf("got %q, %v", got, found)
			}
		})
	}
}

func TestWhatAClustersGeneratorYields(t *testing.T) {
	dev, prod := definition.Cluster{Name: "dev", Server: "https://dev.example/", Local: true}, definition.Cluster{Name: "prod", Server: "https://prod.example"}
	for name, row := range map[string]struct {
		chosen []string
		want   []definition.Cluster
		fail   string
	}{
		"only the current context, unless others are chosen": {nil, []definition.Cluster{dev}, ""},
		"each chosen one once, after the current":            {[]string{"prod", "dev", "prod"}, []definition.Cluster{dev, prod}, ""},
		"nothing if a name is misspelt":                      {[]string{"prod", "prdo"}, nil, `no context "prdo"`},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := generatorClusters(contexts, row.chosen); !slices.Equal(got, row.want) || !failsWith(err, row.fail) {
				t.Errorf("got %v, %v", got, err)
			}
		})
	}
}
