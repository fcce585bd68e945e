package sources

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/edit"
	"github.com/reconsole/reconsole/sources/internal/folder"
	"github.com/reconsole/reconsole/sources/internal/git"
	"github.com/reconsole/reconsole/sources/internal/render"
	"github.com/reconsole/reconsole/sources/internal/render/blame"
)

// BlameQuery asks where some fields of a rendered object get their values.
type BlameQuery struct {
	Object *Object
	Fields []BlameField
	// Whole asks for all the lines of each field, those that they override, and their files. Otherwise there is only the deciding line.
	Whole bool
	// Commits asks for the last commit of each line.
	Commits bool
}

// BlameField is one field of a BlameQuery.
type BlameField struct {
	Path []Step
	// Live, unless it is nil, is the field's unstructured value elsewhere. The line behind the part that differs then decides.
	Live any
}

// Blamed says where one field gets its value.
type Blamed struct {
	// Lines has the deciding line, and then the others that the value is computed from. It is never empty.
	Lines []BlameLine
	// Overrides go from the highest precedence to the lowest.
	Overrides []BlameLine
	// Note says what the lines leave open.
	Note string
}

// FileText is a file of a source, as it may be shown.
type FileText struct {
	Lines []string
	// Outline says that the lines have only their keys, since a value may be a secret.
	Outline bool
}

// BlameLine is an Origin with what its line says.
type BlameLine struct {
	Origin
	// Repository is the source that has the file, without credentials. It is "" for a file on this machine.
	Repository string
	// Key and Value are as written. Value is "" if it is sealed or does not show in the field. It is as secret as the field is.
	Key, Value string
	// PartlyOverridden says that the line gives one part of the value and has lost another, as an image that keeps only its name.
	PartlyOverridden bool
	// Option is set if the value is in the source's options, and not in a file. It may go on into a text of YAML.
	Option []Step
	// Text is nil unless the query is Whole, and the line is in a file.
	Text *FileText
}

// Locate says which file and line give a field of a rendered object its value.
func (s *Store) Locate(ctx context.Context, fetched *Fetched, object *Object, path []Step) (Origin, error) {
	return originOf(Blame(ctx, s, fetched, BlameQuery{Object: object, Fields: []BlameField{{Path: path}}}))
}

// Origin is Locate, with the last commit that changed the line, if it is committed.
func (s *Store) Origin(ctx context.Context, fetched *Fetched, object *Object, path []Step) (Origin, error) {
	return originOf(Blame(ctx, s, fetched, BlameQuery{Object: object, Fields: []BlameField{{Path: path}}, Commits: true}))
}

func originOf(blamed []Blamed, err error) (Origin, error) {
	if err != nil {
		return Origin{}, err
	}
	return blamed[0].Lines[0].Origin, nil
}

// Blame answers for each field of a query. It proves a line by changing it in memory, and rendering again.
func Blame(ctx context.Context, s *Store, fetched *Fetched, query BlameQuery) ([]Blamed, error) {
	index := query.Object.Source
	if index < 0 || index >= len(fetched.sources) {
		return nil, noSource(fetched.request)
	}
	trees, err := fetched.trees(index)
	if err != nil {
		return nil, err
	}
	object, own := *query.Object, trees[""]
	if own.local != nil && !inOtherTree(object.File) {
		if object.File = own.local.FromDisplayName(object.File); own.local.Root == "/" {
			object.File = "/" + object.File
		}
	}
	question, content := blame.Question{Overrides: query.Whole, Files: query.Whole}, object.Value()
	counts := make([]int, len(query.Fields))
	for i, field := range query.Fields {
		parts := partsOf(content, field, query.Whole)
		question.Fields, counts[i] = append(question.Fields, parts...), len(parts)
	}
	report, err := render.Blame(ctx, s.newJob(fetched, index, trees).Input, &object, question)
	if err != nil {
		return nil, own.explain(err, fault.Diff)
	}
	finder := lineFinder{ctx: ctx, fetched: fetched, index: index, trees: trees, withCommits: query.Commits, commits: map[Origin]*Commit{}, texts: map[string]*FileText{}}
	for name, data := range report.Files {
		lines, outline := edit.Outline(name, data, s.feedsSecret(fetched))
		finder.texts[name] = &FileText{lines, outline}
	}
	blamed, answers := make([]Blamed, len(query.Fields)), report.Answers
	for i, count := range counts {
		answer := answers[0]
		for _, other := range answers[1:count] {
			answer.Merge(other)
		}
		if answers = answers[count:]; !query.Whole {
			answer.Lines, answer.Overrides = answer.Lines[:1], nil
		}
		blamed[i] = Blamed{Lines: finder.lines(answer.Lines), Overrides: finder.lines(answer.Overrides), Note: answer.Note}
		_, set := manifest.Get(content, query.Fields[i].Path)
		first := &blamed[i].Lines[0]
		if first.Unset = !set; len(query.Fields[i].Path) == 0 {
			first.Unproved, first.Value = false, ""
		}
	}
	return blamed, asFault(finder.failed)
}

// feedsSecret is true unless the app's last renders are known to have no secret.
func (s *Store) feedsSecret(fetched *Fetched) bool {
	for i := range fetched.sources {
		good, _ := s.app(fetched.request).renders(i)
		if !fetched.rendersNothing(i) && (good == nil || good.Output == nil || slices.ContainsFunc(good.Objects, func(o *Object) bool { return o.IsSecret() || o.Secrecy != nil })) {
			return true
		}
	}
	return false
}

// maxParts bounds the scalars that are traced in one map or list, such as a Role's rules.
const maxParts = 64

// partsOf splits a map or a list into its scalars, with those first that the live value lacks. Unless all is set, it gives only the first.
func partsOf(content map[string]any, field BlameField, all bool) []blame.Field {
	value, _ := manifest.Get(content, field.Path)
	inLive := map[[2]string]bool{}
	for at, text := range blame.Leaves(field.Live) {
		inLive[[2]string{blame.NameOf(at), text}] = true
	}
	var differing, same []blame.Field
	for at := range blame.Leaves(value) {
		own, _ := manifest.Get(value, at)
		live, _ := manifest.Get(field.Live, at)
		part := blame.Field{Path: slices.Concat(field.Path, at)}
		if field.Live == nil || len(at) > 0 && inLive[[2]string{blame.NameOf(at), strings.TrimSpace(blame.Spell(own))}] {
			same = append(same, part)
		} else {
			part.Live, part.Differs = blame.Spell(live), !edit.Equal(own, live)
			differing = append(differing, part)
		}
	}
	parts := slices.Concat(differing, same)
	switch {
	case len(parts) == 0 || len(field.Path) == 0:
		return []blame.Field{{Path: field.Path}}
	case all:
		return parts[:min(len(parts), maxParts)]
	}
	return parts[:1]
}

// lineFinder turns the renderer's lines into those of repositories and of this machine.
type lineFinder struct {
	ctx         context.Context
	fetched     *Fetched
	index       int
	trees       map[string]*fetchedSource
	withCommits bool
	commits     map[Origin]*Commit
	texts       map[string]*FileText
	failed      error
}

func (f *lineFinder) lines(found []blame.Line) (lines []BlameLine) {
	for _, at := range found {
		line := BlameLine{Key: at.Key, Value: at.Value, PartlyOverridden: at.PartlyOverridden, Option: at.Option, Text: f.texts[at.File]}
		if line.File = blame.SpellPath(at.Option); at.Option == nil {
			line.Origin, line.Repository = f.origin(at.File, at.Number)
		}
		line.Unproved = !at.Proved
		lines = append(lines, line)
	}
	return lines
}

func (f *lineFinder) origin(name string, line int) (origin Origin, repository string) {
	ref, file := render.SplitRef(name)
	holder, source := f.trees[ref], f.fetched.request.Sources[f.index]
	if holder == nil || inOtherTree(file) {
		return Origin{File: name, Line: line}, ""
	}
	if ref != "" {
		source = f.fetched.request.Sources[slices.IndexFunc(f.fetched.request.Sources, func(s Source) bool { return s.Ref == ref })]
	}
	origin = Origin{File: holder.displayName(file), Line: line}
	switch {
	case holder.local != nil:
		origin.LocalPath = holder.local.OnDisk(file)
	case filepath.IsAbs(file):
		origin.LocalPath = file // from --values
	default:
		repository = strings.TrimSuffix(Redact(source.RepoURL)+" "+source.Chart, " ")
	}
	if _, err := os.Stat(origin.LocalPath); err != nil {
		// It is inside a packed subchart.
		origin.LocalPath = ""
	}
	key := Origin{File: name, Line: line}
	if _, known := f.commits[key]; !known && f.withCommits && file != "" {
		var err error
		f.commits[key], err = holder.lastCommit(f.ctx, file, origin)
		f.failed = cmp.Or(f.failed, err)
	}
	origin.Commit = f.commits[key]
	return origin, repository
}

func (p *fetchedSource) lastCommit(ctx context.Context, file string, at Origin) (*Commit, error) {
	if at.LocalPath != "" {
		content, err := os.ReadFile(at.LocalPath)
		if root, inner, found := new(folder.Folder).InWorkTree(at.LocalPath); found && err == nil {
			return git.BlameWorkTree(ctx, root, inner, content, at.Line), nil
		}
	} else if target, err := p.fs.Resolve(file); err == nil && p.repo != nil {
		return p.repo.Blame(ctx, p.revision, target, at.Line)
	}
	return nil, nil
}
