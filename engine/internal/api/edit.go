package api

import (
	"time"

	"github.com/reconsole/reconsole/engine/internal/fields"
)

// Edit is the change that a Patch makes.
type Edit interface {
	unwrap() Edit
}

// UnwrapEdit returns an edit as a plain value, as Unwrap does for an action.
func UnwrapEdit(edit Edit) Edit { return edit.unwrap() }

func (e Scale) unwrap() Edit         { return e }
func (e Autoscale) unwrap() Edit     { return e }
func (e Restart) unwrap() Edit       { return e }
func (e SetImage) unwrap() Edit      { return e }
func (e SetResources) unwrap() Edit  { return e }
func (e Rewrite) unwrap() Edit       { return e }
func (e Resize) unwrap() Edit        { return e }
func (e PutBack) unwrap() Edit       { return e }
func (e DropFinalizer) unwrap() Edit { return e }

// Scale sets the number of replicas.
type Scale struct{ Replicas int64 }

// Autoscale sets a HorizontalPodAutoscaler's bounds. Zero leaves one as it is.
type Autoscale struct{ Min, Max int64 }

// Restart rolls a workload's Pods, by stamping their template as kubectl does.
type Restart struct{ At time.Time }

// SetImage sets a container's image. An empty Container means the only one.
type SetImage struct{ Container, Image string }

// SetResources sets a container's requests and limits, such as "memory": "2Gi". Those not named stay.
type SetResources struct {
	Container        string
	Requests, Limits map[string]string
}

// Rewrite makes the changes that turn Before, the live Manifest, into After.
type Rewrite struct{ Before, After string }

// Resize sets the size that a PersistentVolumeClaim requests. Only GrowVolume makes one.
type Resize struct{ Size string }

// DropFinalizer takes one finalizer off an object that is being deleted. Callers get it only in an Offer.
type DropFinalizer struct{ Name string }

// PutBack gives fields their earlier values. Callers get it only in an Offer, and cannot read those values, which may be secret.
type PutBack struct{ swaps []Swap }

// Swap replaces the value of one field, if that is still From. Both values are unstructured, and nil stands for an absent field.
type Swap struct {
	Path     fields.Path
	From, To any
}

// PutBackOf makes a PutBack.
func PutBackOf(swaps []Swap) PutBack { return PutBack{swaps} }

// SwapsOf returns what PutBackOf was given.
func SwapsOf(e PutBack) []Swap { return e.swaps }
