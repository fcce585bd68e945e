package flux

import (
	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/foreign"
	"github.com/reconsole/reconsole/internal/fault"
)

// useArtifact lets the archive that a source has fetched stand for the app's first source. It is used only where the
// source's URL cannot be read, unless that does not give the same files. It sets the app's revision too.
func useArtifact(app *foreign.App, key cluster.Key, from *source) (*foreign.Artifact, *fault.Error) {
	if app.Revision = digestOf(from.Status.Artifact.Revision); app.Revision == "" {
		return nil, notFetched(key)
	}
	fetchable := (key.Kind == "GitRepository" || key.Kind == "OCIRepository") && len(from.Spec.Include) == 0
	app.RenderInputs.Pins = []string{app.Revision}
	app.RenderInputs.Artifact = artifactOf(key, from, !fetchable)
	return app.RenderInputs.Artifact, nil
}

func artifactOf(key cluster.Key, from *source, only bool) *foreign.Artifact {
	stored := from.Status.Artifact
	return &foreign.Artifact{Source: key, URL: stored.URL, Revision: digestOf(stored.Revision), Digest: stored.Digest, Only: only}
}

func notFetched(source cluster.Key) *fault.Error {
	return fault.New(fault.Read, fault.NotFound, "", "%s has fetched nothing yet", source)
}
