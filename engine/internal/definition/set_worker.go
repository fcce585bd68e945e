package definition

import (
	"context"
	"encoding/json"
	"io/fs"

	"go.yaml.in/yaml/v3"

	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources"
)

// setRequest is a Set on its way to a worker.
type setRequest struct {
	Spec                   []byte
	File, BaseDir, Subject string
	Line                   int
	Node                   *yaml.Node
	Clusters               []Cluster
}

// askRepository takes a sources.Source in JSON.
const askRepository worker.Question[string, worker.Root] = "repository"

// expandInWorker is expand, under the limits of a worker.
func (s *Set) expandInWorker(ctx context.Context, from Generators) ([][]byte, error) {
	files := &worker.Files{}
	repository := worker.AnswerByFetching(askRepository, func(ctx context.Context, encoded string) (worker.Root, error) {
		var source sources.Source
		if err := json.Unmarshal([]byte(encoded), &source); err != nil {
			return 0, err
		}
		s.note(source)
		fetched, err := from.Files(ctx, source)
		if err != nil {
			return 0, err
		}
		return files.Share(fetched), nil
	})
	at := s.place
	return expanding.Run(ctx, setRequest{s.data, at.file, at.baseDir, at.subject, at.line, at.node, from.Clusters}, worker.Call{
		Answers: append(files.Answers(), repository),
		Fail:    func(remedy, cause string) error { return at.fail("", remedy, "generating its apps %s", cause) },
	})
}

var expanding = worker.NewTask("expand a set", func(parent *worker.Parent, asked setRequest) ([][]byte, error) {
	s := &Set{place: place{file: asked.File, line: asked.Line, node: asked.Node, baseDir: asked.BaseDir, subject: asked.Subject}}
	if err := unmarshal(asked.Spec, &s.spec); err != nil {
		return nil, err
	}
	// A matrix reads one repository many times.
	opened := map[string]fs.FS{}
	return s.expand(context.Background(), Generators{Clusters: asked.Clusters, Files: func(_ context.Context, source sources.Source) (fs.FS, error) {
		encoded, err := json.Marshal(source)
		if known := opened[string(encoded)]; known != nil || err != nil {
			return known, err
		}
		root, err := askRepository.Ask(parent, string(encoded))
		if err != nil {
			return nil, err
		}
		opened[string(encoded)] = parent.FS(root)
		return opened[string(encoded)], nil
	}})
})
