package jsonnet_test

import (
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
	"github.com/reconsole/reconsole/sources/internal/spec"
)

func TestJsonnet(t *testing.T) {
	source := func(program string) render.Input {
		in := rendertest.Input("app", rendertest.Files{"app/main.jsonnet": program, "old/lib.libsonnet": "error 'the last library wins'", "vendor/lib.libsonnet": "{ map(name): {apiVersion: 'v1', kind: 'ConfigMap', metadata: {name: name}} }"})
		in.Source.Directory = &spec.Directory{Jsonnet: &spec.Jsonnet{
			Libs: []string{"old", "vendor"}, ExtVars: []spec.JsonnetVar{{Name: "app", Value: "$ARGOCD_APP_NAME"}}, TLAs: []spec.JsonnetVar{{Name: "count", Value: "2", Code: true}},
		}}
		return in
	}
	rendertest.WantPlaces(t, rendertest.MustRender(t, source("function(count) [(import 'lib.libsonnet').map(std.extVar('app') + i) for i in std.range(1, count)]")),
		"ConfigMap/shop1 app/main.jsonnet:1", "ConfigMap/shop2 app/main.jsonnet:1")
	rendertest.WantFailure(t, source("{\n a: '"+rendertest.Password+"' b }"), "app/main.jsonnet:2: ")
	rendertest.WantFailure(t, source("{\n\n a: error 'no' }"), "app/main.jsonnet:3: no")
	rendertest.WantFailure(t, source("importstr '../../outside'"), "app/main.jsonnet:1: ", "no such file inside the source")
}
