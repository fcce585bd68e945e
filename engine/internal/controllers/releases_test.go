package controllers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/flux"
)

func TestWhichReleasesAHelmReleaseOwns(t *testing.T) {
	key := flux.Releases().Kind()
	key.Namespace, key.Name = "flux", "web"
	for resource, want := range map[string]string{
		`{}`:                                  "[flux/web]",
		`{"spec":{"targetNamespace":"shop"}}`: "[flux/shop-web]",
		`{"spec":{"releaseName":"new","storageNamespace":"shop"},"status":{"storageNamespace":"flux","history":[{"name":"old"}]}}`: "[flux/old shop/new]",
		`{"spec":{"targetNamespace":"a-namespace-with-a-name-that-is-far-too-long-for-helm"}}`:                                     "[flux/a-namespace-with-a-name-that-is-far-too--f85cfa125078]",
		`{"spec":{"kubeConfig":{"secretRef":{"name":"spoke"}}}}`:                                                                   "[]",
	} {
		var got []string
		for name := range (Listing{Resources: map[cluster.Key]*cluster.Object{key: {Key: key, JSON: []byte(resource)}}}.HelmReleases()) {
			got = append(got, name.String())
		}
		if slices.Sort(got); fmt.Sprint(got) != want {
			t.Errorf("%s owns %v, want %s", resource, got, want)
		}
	}
}
