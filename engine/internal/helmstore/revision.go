// Package helmstore reads what Helm stores of a release: one Secret for each revision.
//
// Revisions are listed by those Secrets' labels, and only the ones that are asked for are downloaded.
// It knows nothing of apps, and writes nothing but the label that retires a release.
package helmstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
)

// Secrets is the type that Helm stores releases in.
var Secrets = cluster.Type{GroupVersionKind: schema.GroupVersionKind{Version: "v1", Kind: "Secret"}, Plural: "secrets", Namespaced: true}

// Selection selects the Secrets of all releases, without their data.
var Selection = cluster.ListOptions{Labels: "owner=helm", MetadataOnly: true}

const secretPrefix = "sh.helm.release.v1."

// Name names a release. Its Namespace is that of its Secrets, which under Flux need not be that of its objects.
type Name struct{ Namespace, Name string }

func (n Name) String() string { return n.Namespace + "/" + n.Name }

// Secret names the Secret of one revision.
func (n Name) Secret(number int) cluster.Key {
	return Secrets.Key(n.Namespace, fmt.Sprintf("%s%s.v%d", secretPrefix, n.Name, number))
}

// NameOf is the inverse of Name.Secret. stores is false for any other object.
func NameOf(key cluster.Key) (name Name, number int, stores bool) {
	rest, stores := strings.CutPrefix(key.Name, secretPrefix)
	at := strings.LastIndex(rest, ".v")
	if !stores || at <= 0 || !key.Is("", "Secret") {
		return Name{}, 0, false
	}
	number, err := strconv.Atoi(rest[at+2:])
	return Name{key.Namespace, rest[:at]}, number, err == nil && number > 0
}

// Status is a revision's state, in Helm's words.
type Status string

// The statuses that are told apart. The others are those of an action under way.
const (
	Deployed     Status = "deployed"
	Superseded   Status = "superseded"
	Failed       Status = "failed"
	Uninstalled  Status = "uninstalled"
	Uninstalling Status = "uninstalling"
)

// Pending reports whether Helm has begun an action and not recorded its end.
func (s Status) Pending() bool { return strings.HasPrefix(string(s), "pending-") || s == Uninstalling }

// Result is the status in the words of a history.
func (s Status) Result() string {
	switch s {
	case Deployed, Superseded:
		return "Succeeded"
	case Failed:
		return "Failed"
	case Uninstalled:
		return "Uninstalled"
	}
	return "Pending"
}

// Revision is what the metadata of a release's Secret says.
type Revision struct {
	Release Name
	Number  int
	Status  Status
	Created time.Time
	// Writer is the field manager that created the Secret, such as helm or helm-controller.
	Writer string
	// Secret may have nothing but its metadata.
	Secret *cluster.Object
}

// RevisionOf reads a Secret's metadata. stores is false if it is none of Helm's.
func RevisionOf(secret *cluster.Object) (revision Revision, stores bool) {
	var metadata struct {
		CreationTimestamp time.Time
		Labels            map[string]string
		ManagedFields     []struct {
			Manager  string
			FieldsV1 struct {
				Type *struct{} `json:"f:type"`
			}
		}
	}
	name, number, stores := NameOf(secret.Key)
	if !stores || cluster.DecodeMetadata(secret.JSON, &metadata) != nil || metadata.Labels["owner"] != "helm" {
		return Revision{}, false
	}
	revision = Revision{Release: name, Number: number, Status: Status(metadata.Labels["status"]), Created: metadata.CreationTimestamp, Secret: secret}
	for _, entry := range metadata.ManagedFields {
		// Whoever supersedes a revision rewrites its labels and its data. The type stays with its creator.
		if entry.FieldsV1.Type != nil {
			revision.Writer = strings.ToLower(entry.Manager)
		}
	}
	return revision, true
}

// History is the stored revisions of one release, newest first.
type History []Revision

// Histories sorts Secrets into releases.
func Histories(secrets []*cluster.Object) map[Name]History {
	histories := map[Name]History{}
	for _, secret := range secrets {
		if revision, stores := RevisionOf(secret); stores {
			histories[revision.Release] = append(histories[revision.Release], revision)
		}
	}
	for _, history := range histories {
		slices.SortFunc(history, func(a, b Revision) int { return cmp.Compare(b.Number, a.Number) })
	}
	return histories
}

// Installed reports whether the release exists. One that was uninstalled with --keep-history does not.
func (h History) Installed() bool { return len(h) > 0 && h[0].Status != Uninstalled }

// List asks the server for the revisions of one release.
func List(ctx context.Context, client *cluster.Client, name Name) (History, error) {
	selection := Selection
	selection.Labels += ",name=" + name.Name
	secrets, err := client.List(ctx, Secrets, name.Namespace, selection)
	if err != nil {
		return nil, diagnose.API(err, fault.Read, Secrets.Key(name.Namespace, ""), Secrets.Plural)
	}
	return Histories(secrets)[name], nil
}

// Get downloads one revision.
func Get(ctx context.Context, client *cluster.Client, name Name, number int) (*Release, error) {
	key := name.Secret(number)
	secret, err := client.Get(ctx, Secrets, key)
	switch {
	case err != nil:
		return nil, diagnose.API(err, fault.Read, key, Secrets.Plural)
	case secret == nil:
		return nil, fault.New(fault.Read, fault.NotFound, "`reconsole history` lists those that it has.", "Helm has no release %d of %s", number, name)
	}
	return Decode(secret)
}
