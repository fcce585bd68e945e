package helmstore

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/diagnose"
	"github.com/reconsole/reconsole/internal/fault"
)

const retiredOwner = "reconsole-retired"

// RetiredLabel stands in place of owner=helm on the Secrets of a release that has been adopted. Helm finds releases
// only by that label, so it no longer sees them. Their data is untouched.
const RetiredLabel = "owner=" + retiredOwner

// Retire hides a release from Helm. The newest revision goes last, so that Helm never takes an older one for it.
func Retire(ctx context.Context, client *cluster.Client, history History, manager string) error {
	name := history[0].Release
	changed := fault.New(fault.Apply, fault.Conflict, "", "Helm has written the release %s meanwhile", name)
	switch now, err := List(ctx, client, name); {
	case err != nil:
		return err
	case len(now) > 0 && now[0].Secret.UID != history[0].Secret.UID:
		return changed
	}
	for _, revision := range slices.Backward(history) {
		secret := revision.Secret
		patch := map[string]any{"metadata": map[string]any{"resourceVersion": secret.ResourceVersion, "labels": map[string]string{"owner": retiredOwner}}}
		if _, err := client.Patch(ctx, Secrets, secret.Key, types.MergePatchType, patch, cluster.WriteOptions{Manager: manager}); diagnose.Outdated(err) {
			return changed
		} else if err != nil {
			return diagnose.API(err, fault.Apply, secret.Key, Secrets.Plural)
		}
	}
	return nil
}

// IsRetired reports whether a release is known to have been retired.
func IsRetired(ctx context.Context, client *cluster.Client, name Name) bool {
	secrets, _ := client.List(ctx, Secrets, name.Namespace, cluster.ListOptions{Labels: RetiredLabel + ",name=" + name.Name, MetadataOnly: true})
	return len(secrets) > 0
}
