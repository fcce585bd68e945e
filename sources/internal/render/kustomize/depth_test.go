package kustomize_test

import (
	"fmt"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/rendertest"
)

func TestTooManyBasesAreNotCalledACycle(t *testing.T) {
	chain := func(bases int, last string) render.Input {
		files := rendertest.Files{fmt.Sprintf("%d/kustomization.yaml", bases): "resources: [" + last + "]"}
		for i := range bases {
			files[fmt.Sprintf("%d/kustomization.yaml", i)] = fmt.Sprintf("resources: [../%d]", i+1)
		}
		return rendertest.Input("0", files)
	}
	rendertest.MustRender(t, chain(40, ""))
	rendertest.WantFailure(t, chain(45, ""), "40/kustomization.yaml:1: bases nest over the limit of 40 levels")
	rendertest.WantFailure(t, chain(40, "../0"), "40/kustomization.yaml:1: 0 includes itself")
}
