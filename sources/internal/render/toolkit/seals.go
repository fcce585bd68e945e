package toolkit

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/internal/manifest"
	"github.com/reconsole/reconsole/sources/internal/render/sealed"
)

// Decrypter returns the clear content of a file that SOPS has encrypted.
type Decrypter func(context.Context, sealed.File) ([]byte, error)

// Seals is what a run has found in the files that SOPS has encrypted.
type Seals struct {
	Files []string
	// Texts are the values that the run has used for the sealed ones: decrypted, or made up.
	Texts []string
	// Digest is of the files as they are stored.
	Digest [sha256.Size]byte
	// Booleans says that one of the values is a boolean.
	Booleans bool

	guess sealed.Guess
}

// Guessing returns a fresh run of the same source, which makes its sealed values up in the given way.
func (r *Run) Guessing(guess sealed.Guess) *Run {
	again := &Run{Input: r.Input, Dir: r.Dir, Output: &Output{}, OpenLocal: r.OpenLocal, Seals: Seals{guess: guess}, ctx: r.ctx}
	again.Decrypt = nil
	return again
}

// Guessed reports whether the run has made up a value.
func (r *Run) Guessed() bool { return r.Decrypt == nil && len(r.Seals.Files) > 0 }

func (s *Seals) note(file Path, data []byte) {
	if !slices.Contains(s.Files, file.String()) {
		s.Files = append(s.Files, file.String())
	}
	s.Digest = sha256.Sum256(append(s.Digest[:], data...))
	s.Booleans = s.Booleans || strings.Contains(string(data), ",type:bool]")
}

// opensInCluster is true for a resource of the SOPS operator. It is applied as ciphertext, for the operator to decrypt.
func opensInCluster(content any) bool {
	return manifest.StringAt(content, "kind") == "SopsSecret" && strings.HasPrefix(manifest.StringAt(content, "apiVersion"), "isindir.github.com/")
}

// OpenDocuments gives a YAML or JSON file's documents the values that SOPS has sealed, or stand-ins if the run may not
// decrypt. Their lines stay those of the file.
func (r *Run) OpenDocuments(file Path, data []byte, documents []manifest.Document) ([]manifest.Document, error) {
	isSealed := func(document manifest.Document) bool {
		return sealed.IsDocument(document.Value) && !opensInCluster(document.Value)
	}
	if !slices.ContainsFunc(documents, isSealed) {
		return documents, nil
	}
	r.Seals.note(file, data)
	opened, err := r.openAll(file, data, documents)
	if err != nil {
		return nil, At(err, file.String(), 0)
	}
	documents = slices.Clone(documents)
	for i, document := range documents {
		if isSealed(document) {
			r.Seals.Texts = append(r.Seals.Texts, sealed.Texts(document.Value, opened[i])...)
			// The value came from JSON.
			encoded, _ := manifest.MarshalJSON(opened[i])
			documents[i].Value, documents[i].JSON, documents[i].Text = opened[i], encoded, encoded
		}
	}
	return documents, nil
}

// openAll returns a value for each document.
func (r *Run) openAll(file Path, data []byte, documents []manifest.Document) ([]any, error) {
	if r.Decrypt != nil && !r.AsFlux() {
		format := sealed.YAML
		if json.Valid(data) {
			format = sealed.JSON
		}
		return r.decryptDocuments(file, sealed.File{Data: data, Format: format}, len(documents))
	}
	opened := make([]any, len(documents))
	for i, document := range documents {
		switch {
		case !sealed.IsDocument(document.Value):
		case r.Decrypt == nil:
			opened[i] = r.Seals.guess.Document(document.Value)
		default:
			// Flux decrypts each object alone, so a file may join objects that were encrypted apart, and clear ones.
			own, err := r.decryptDocuments(file, sealed.File{Data: document.Text, Format: sealed.YAML, IgnoreMAC: true}, 1)
			if err != nil {
				return nil, err
			}
			opened[i] = own[0]
		}
	}
	return opened, nil
}

func (r *Run) decryptDocuments(file Path, encrypted sealed.File, count int) (values []any, err error) {
	data, err := r.Decrypt(r.ctx, encrypted)
	if err != nil {
		return nil, err
	}
	// The parser's error could quote a value.
	documents, _ := manifest.ParseLenient(file.String(), data)
	for _, document := range documents {
		// sops writes a document that has only comments as an empty map.
		if len(documents) == count || string(document.JSON) != "{}" {
			values = append(values, document.Value)
		}
	}
	if len(values) != count {
		return nil, Failure("Check it with `sops --decrypt`.", "the decrypted file does not have the documents of the encrypted one")
	}
	return values, nil
}

// ReadOpened is Read for a file that is used as a whole, such as one of a Secret. If SOPS has encrypted it, it returns
// the decrypted content, or a stand-in if the run may not decrypt.
func (r *Run) ReadOpened(file Path) ([]byte, error) {
	data, err := r.Read(file)
	encrypted := sealed.File{Data: data, Format: sealed.FormatOf(file.Name, data), IgnoreMAC: r.AsFlux()}
	if err != nil || encrypted.Format == "" {
		return data, err
	}
	r.Seals.note(file, data)
	if r.Decrypt == nil {
		data = r.Seals.guess.File(encrypted)
	} else if data, err = r.Decrypt(r.ctx, encrypted); err != nil {
		return nil, At(err, file.String(), 0)
	}
	r.Seals.Texts = append(r.Seals.Texts, string(data))
	for line := range strings.Lines(string(data)) {
		if _, value, found := strings.Cut(line, "="); found && encrypted.Format == sealed.Dotenv {
			r.Seals.Texts = append(r.Seals.Texts, strings.TrimSpace(value))
		}
	}
	return data, nil
}

// MarkCiphertext marks the fields that still hold ciphertext as unknown. That is what no file of SOPS accounts for, such
// as a value that was pasted into a template.
func MarkCiphertext(object *Object) {
	if !sealed.In(object.JSON) && !object.IsSecret() {
		return
	}
	content := object.Value()
	if opensInCluster(content) {
		return
	}
	if sealed.IsDocument(content) {
		delete(content, sealed.MetadataKey)
		object.JSON, _ = manifest.MarshalJSON(content) // It came from JSON.
	}
	object.mark(Unknown, placesOf(content, nil, func(text string) bool { return sealed.In([]byte(text)) }))
}
