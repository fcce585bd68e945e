package flux

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// useArtifact lets the archive that a source has fetched stand for the app's first source. It is used only where the
// source's URL cannot be read, unless that does not give the same files. It sets the app's revision too.
func useArtifact(app *foreign.App, key cluster.Key, from *source) (*foreign.Artifact, *fault.Error) {
	stored := from.Status.Artifact
	if app.Revision = digestOf(stored.Revision); app.Revision == "" {
		return nil, fault.New(fault.Read, fault.NotFound, "", "%s has fetched nothing yet", key)
	}
	fetchable := (key.Kind == "GitRepository" || key.Kind == "OCIRepository") && len(from.Spec.Include) == 0
	app.RenderInputs.Pins = []string{app.Revision}
	app.RenderInputs.Artifact = &foreign.Artifact{Source: key, URL: stored.URL, Revision: app.Revision, Digest: stored.Digest, Only: !fetchable}
	return app.RenderInputs.Artifact, nil
}
