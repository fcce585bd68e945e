package render

import (
	"context"
	"encoding/json"
	"io/fs"
	"math"
	"os"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/worker"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
	"github.com/reconsole/reconsole/sources/internal/render/toolkit"
	"github.com/reconsole/reconsole/sources/internal/spec"
	"github.com/reconsole/reconsole/sources/internal/tree"
)

// request is an Input on its way to a worker. Files, fetches and the cluster stay with the parent, which answers for them.
type request struct {
	// Input lacks its trees, Cluster, Fetch and Decrypt.
	Input Input
	// Trees has the source's own tree under "", and the others under their refs.
	Trees                            map[string]sharedTree
	HasCluster, CanFetch, CanDecrypt bool
	Target                           target
}

// sharedTree is a tree whose FS the parent keeps.
type sharedTree struct {
	Tree tree.Tree
	Root worker.Root
}

type capabilities struct {
	KubeVersion string
	APIVersions []string
}

type lookup struct{ APIVersion, Kind, Namespace, Name string }

const (
	// askFetch takes a spec.Source in JSON.
	askFetch        worker.Question[string, sharedTree]     = "fetch"
	askLocalFolder  worker.Question[string, worker.Root]    = "local folder"
	askCapabilities worker.Question[struct{}, capabilities] = "capabilities"
	// askDecrypt takes a sealed.File in JSON.
	askDecrypt worker.Question[string, []byte] = "decrypt"
	// askLookup gives the object in JSON.
	askLookup worker.Question[lookup, []byte] = "lookup"
)

// share is the parent's side.
func share(in Input, on target) (request, []worker.Answer) {
	files := &worker.Files{}
	shareTree := func(t *tree.Tree) sharedTree {
		shared := sharedTree{*t, files.Share(t.FS)}
		shared.Tree.FS = nil
		return shared
	}
	asked := request{Input: in, Trees: map[string]sharedTree{"": shareTree(in.Tree)}, HasCluster: in.Cluster != nil, CanFetch: in.Fetch != nil, CanDecrypt: in.Decrypt != nil, Target: on}
	for ref, t := range in.Refs {
		asked.Trees[ref] = shareTree(t)
	}
	asked.Input.Tree, asked.Input.Refs, asked.Input.Cluster, asked.Input.Fetch, asked.Input.Decrypt = nil, nil, nil, nil, nil

	return asked, append(files.Answers(),
		worker.AnswerByFetching(askFetch, func(ctx context.Context, encoded string) (sharedTree, error) {
			var source spec.Source
			if err := json.Unmarshal([]byte(encoded), &source); err != nil {
				return sharedTree{}, err
			}
			fetched, err := in.Fetch(ctx, source)
			if err != nil {
				return sharedTree{}, err
			}
			return shareTree(fetched), nil
		}),
		worker.AnswerByFetching(askDecrypt, func(ctx context.Context, encoded string) ([]byte, error) {
			var file sealed.File
			if err := json.Unmarshal([]byte(encoded), &file); err != nil {
				return nil, err
			}
			return in.Decrypt(ctx, file)
		}),
		askLocalFolder.AnswerWith(func(_ context.Context, dir string) (worker.Root, error) {
			if in.Untrusted {
				return noRoot, toolkit.LocalRefused(dir)
			}
			return files.Share(os.DirFS(dir)), nil
		}),
		askCapabilities.AnswerWith(func(ctx context.Context, _ struct{}) (known capabilities, err error) {
			known.KubeVersion, known.APIVersions, err = in.Cluster.Capabilities(ctx)
			return known, err
		}),
		askLookup.AnswerWith(func(ctx context.Context, l lookup) ([]byte, error) {
			found, err := in.Cluster.Lookup(ctx, l.APIVersion, l.Kind, l.Namespace, l.Name)
			if err != nil {
				return nil, err
			}
			return json.Marshal(found)
		}),
	)
}

// noRoot is a file system in which every read fails.
const noRoot worker.Root = -1

// input is the worker's side.
func (r request) input(parent *worker.Parent) Input {
	in := r.Input
	in.Refs = map[string]*tree.Tree{}
	for ref, shared := range r.Trees {
		if ref == "" {
			in.Tree = shared.in(parent)
		} else {
			in.Refs[ref] = shared.in(parent)
		}
	}
	if r.HasCluster {
		in.Cluster = parentCluster{parent}
	}
	if r.CanFetch {
		in.Fetch = func(_ context.Context, source spec.Source) (*tree.Tree, error) {
			encoded, err := json.Marshal(source)
			if err != nil {
				return nil, fault.From(err, fault.Read)
			}
			shared, err := askFetch.Ask(parent, string(encoded))
			if err != nil {
				return nil, err
			}
			return shared.in(parent), nil
		}
	}
	if r.CanDecrypt {
		in.Decrypt = func(_ context.Context, file sealed.File) ([]byte, error) {
			encoded, _ := json.Marshal(file) // It is plain data.
			return askDecrypt.Ask(parent, string(encoded))
		}
	}
	// The parent keeps the time. Evaluate would leave the program running in a worker that is then used again.
	in.RunTime = math.MaxInt64
	return in
}

func (s sharedTree) in(parent *worker.Parent) *tree.Tree {
	s.Tree.FS = parent.FS(s.Root)
	return &s.Tree
}

func localFolder(parent *worker.Parent, dir string) fs.FS {
	root, _ := askLocalFolder.Ask(parent, dir) // A refusal comes with noRoot.
	return parent.FS(root)
}

type parentCluster struct{ parent *worker.Parent }

func (c parentCluster) Capabilities(context.Context) (string, []string, error) {
	known, err := askCapabilities.Ask(c.parent, struct{}{})
	return known.KubeVersion, known.APIVersions, err
}

func (c parentCluster) Lookup(_ context.Context, apiVersion, kind, namespace, name string) (found map[string]any, err error) {
	encoded, err := askLookup.Ask(c.parent, lookup{apiVersion, kind, namespace, name})
	if err == nil {
		err = kjson.Unmarshal(encoded, &found)
	}
	return found, err
}
