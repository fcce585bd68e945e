package toolkit

import (
	"bytes"
	"crypto/sha256"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
)

// Variation says how an object can differ between two renders of the same files.
type Variation struct {
	// Generated are the texts in an unstable object that come out differently each time, such as a random password.
	// It is nil if more than texts differ, such as the order of a list. Any field may then be generated.
	Generated []string
	// Sharers name the objects that hold parts of one generated value, this object included. An example is a Secret
	// with a certificate, and a webhook with that certificate's CA. It is nil if the object shares none.
	Sharers []string
	// Inputs is a digest of what an unstable object was rendered from. It is the same in each render of the same files.
	Inputs [sha256.Size]byte
	// LookedUp marks a hook of Helm's whose content depends on objects that the chart has found in the cluster.
	LookedUp bool
}

// Upgrade says how a chart's hooks differ when it is rendered for an upgrade, and not for an install.
type Upgrade struct {
	// Dropped are copies of some of the render's objects. An upgrade lacks them, or has them in another form.
	Dropped []*Object
	// Added are not among the render's objects.
	Added []*Object
	// Problem is set if the chart fails to render for an upgrade. The hooks of an upgrade are then unknown.
	Problem *fault.Error
}

// HelmEvents returns the value of an object's annotation helm.sh/hook, or "".
func HelmEvents(object *Object) string {
	const annotation = "helm.sh/hook"
	if !bytes.Contains(object.JSON, []byte(annotation)) {
		return ""
	}
	return manifest.StringAt(object.Value(), "metadata", "annotations", annotation)
}

// CRDInstall is Helm 2's hook for CRDs. An object that has it is an ordinary one.
const CRDInstall = "crd-install"

// IsHelmHook reports whether an object is a hook by Helm's annotation.
func IsHelmHook(object *Object) bool {
	events := HelmEvents(object)
	return events != "" && events != CRDInstall
}
