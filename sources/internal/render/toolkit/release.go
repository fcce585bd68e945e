package toolkit

import (
	"strings"

	"github.com/reconsole/reconsole/sources/internal/spec"
)

// Release is nil unless the source is a chart that must be rendered as Flux releases it.
func (r *Run) Release() *spec.Release { return OrZero(r.Source.Fallback).Release }

// InCRDsFolder reports whether an object of a chart comes from the folder crds of that chart or of a subchart.
func (o *Object) InCRDsFolder() bool {
	file := "/" + o.File
	return strings.Contains(file, "/crds/") && !strings.Contains(file, "/templates/")
}
