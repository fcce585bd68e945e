package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/definition"
	"github.com/reconsole/reconsole/engine/internal/fields"
	"github.com/reconsole/reconsole/engine/internal/ignore"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
)

// removal is the verdict's part for an object that the source no longer has.
type removal struct {
	// gone says that it no longer exists or is no longer this app's, and may leave the inventory.
	gone bool
	// keep is set where it must not be pruned.
	keep bool
	// inDoubt is set where keep lasts only until other apps load or render again, which no watch reports.
	inDoubt bool
	// confirm is set where deleting it needs a person's yes.
	confirm bool
	// extraneous ones do not make the app out of sync.
	extraneous bool
	pruneWave  int
	options    definition.Options
}

// judgeRemoval decides about an object that is in the inventory and not in the source.
func (a *app) judgeRemoval(b basis, v *verdict) *verdict {
	v.action = None
	if v.live == nil || v.live.Record != a.mark() || b.desired.unmanaged[v.key] {
		v.gone = true
		return v
	}
	if v.live.Terminating {
		v.keep, v.note = true, "has left the source, and is being deleted"
		return v
	}
	// In this order, an app that is just taking in its render is seen by one of the two.
	doubt := a.doubtOfMove(b, v.key)
	if heir := a.site.otherRenderer(a, v.key); heir != nil {
		v.keep, v.note = true, "has moved to the app "+heir.id.String()+", whose next sync takes it over"
		return v
	}
	annotations := annotationsOf(v.live.JSON)
	v.options, _ = b.def.Options.Merge(annotations[argoPrefix+"sync-options"])
	v.pruneWave, _ = waveOf(annotations)
	v.extraneous = slices.Contains(splitList(annotations[argoPrefix+"compare-options"]), "IgnoreExtraneous")
	adopter := adopterOf(v.live)
	lookedUp := b.desired.questions != nil && b.desired.questions.lookedUp(v.key)
	v.action, v.confirm = Prune, v.options.Prune == definition.Confirm || adopter != "" || lookedUp || v.holdsData()
	switch {
	case v.options.Prune == definition.Never:
		v.keep, v.note = true, "is never pruned (Prune=false)"
	case annotations["helm.sh/resource-policy"] == "keep":
		v.keep, v.note = true, "is never pruned (helm.sh/resource-policy: keep)"
	case doubt != "":
		v.keep, v.inDoubt, v.note = true, true, "is not pruned while "+doubt
	case adopter != "":
		v.note = "now belongs to " + adopter + ", and is pruned only on a person's yes"
	case lookedUp:
		v.note = "may be left out only because the chart finds it, and is pruned only on a person's yes"
	case v.confirm:
		v.note = "is pruned only on a person's yes"
	}
	return v
}

func takesDataWithIt(key ObjectID) bool {
	return holdsObjects(key) || key.Is("", "PersistentVolumeClaim")
}

// holdsData adds to those kinds a volume, and a StatefulSet whose claims go with it.
func (v *verdict) holdsData() bool {
	if v.key.Is("apps", "StatefulSet") {
		policy, _ := fields.Get(v.live.Content(), fields.Named("spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"))
		return policy == "Delete"
	}
	return takesDataWithIt(v.key) || v.key.Is("", "PersistentVolume")
}

// adopterOf names an object's owner, such as the SealedSecret that has replaced it in the source.
func adopterOf(live *cluster.Object) string {
	var metadata struct{ OwnerReferences []struct{ Kind, Name string } }
	if cluster.DecodeMetadata(live.JSON, &metadata) != nil || len(metadata.OwnerReferences) == 0 {
		return ""
	}
	return metadata.OwnerReferences[0].Kind + "/" + metadata.OwnerReferences[0].Name
}

func holdsObjects(key ObjectID) bool { return key.Is("", "Namespace") || key.Is(crdGroup, crdKind) }

// holdersOf are the Namespace and the CRD whose deletion would take an object along.
func holdersOf(v *verdict) []ObjectID {
	return []ObjectID{namespaceType.Key("", v.key.Namespace), {Group: crdGroup, Kind: crdKind, Name: v.served.Plural + "." + v.key.Group}}
}

// spareAlias keeps an object that the source still has under another API group, since some kinds are served by two.
func (a *app) spareAlias(ctx context.Context, b basis, v *verdict) {
	for _, m := range b.desired.order {
		if m.key.Name != v.key.Name || m.key.Kind != v.key.Kind || m.key.Namespace != v.key.Namespace {
			continue
		}
		twin := &verdict{key: m.key, manifest: m}
		switch _, err := a.observe(ctx, twin); {
		case err != nil && !isUnknownKind(err):
			v.keep, v.note = true, "is not pruned while its namesake in "+m.APIVersion+" cannot be read"
		case twin.live != nil && twin.live.UID == v.live.UID:
			v.action, v.gone = None, true
		}
	}
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' || r == '\n' })
}

// checkOwner refuses an object that another app renders too, or holds.
func (a *app) checkOwner(ctx context.Context, b basis, v *verdict) {
	if v.live != nil && v.live.Record == a.mark() {
		return
	}
	var guard protection
	if other := a.site.otherRenderer(a, v.key); other != nil {
		v.owner = other.id.String()
	} else if v.live != nil && v.live.Record != "" {
		v.owner, guard = a.recordedOwner(ctx, b, v)
	}
	if v.owner != "" {
		problem := fault.New(fault.Apply, fault.Conflict,
			"Remove it from one of the two sources, or sync "+a.id.Name+" by hand and confirm that it takes the object over.",
			"both %s and %s render it", a.id, v.owner)
		if guard.what != "" {
			problem.Message = fmt.Sprintf("it comes from %s, where %s", v.owner, guard.what)
			problem.Remedy = guard.remedy + ", or sync " + a.id.Name + " by hand and confirm that it takes the object over."
		}
		problem.Object = v.key.String()
		v.problem = problem.At(v.manifest.File, v.manifest.Line)
	}
}

// protection is what in an app's record keeps an object's live values from the source's.
type protection struct{ what, remedy string }

// recordedOwner names the app that a live object's annotation points to, unless that app has let go of it.
// An app does not let go while a hold or an added rule protects the object: the heir would revert a hotfix.
func (a *app) recordedOwner(ctx context.Context, b basis, v *verdict) (string, protection) {
	namespace, name, _ := strings.Cut(v.live.Record, "/")
	key := configMapType.Key(namespace, name)
	owner := appOfRecord(a.site, key)
	local, err := a.engine.app(owner)
	dropped := err == nil && local.hasDropped(v.key)
	stored, err := a.site.observer.Get(ctx, configMapType, key)
	if err == nil && stored == nil {
		return "", protection{}
	}
	var theirs *record.Record
	if err == nil {
		theirs, err = record.Decode(stored.JSON)
	}
	if err == nil {
		if hold := cmp.Or(theirs.ObjectPause(v.key), theirs.Pause, theirs.SelfHealOff); hold != nil {
			return owner.String(), protection{fmt.Sprintf("%s holds it (%s)", hold.By, hold.Reason), "Keep its changes by hand and end that hold"}
		}
		item, listed := theirs.Inventory[v.key]
		dropped = dropped || !listed || item.Retired
	}
	if !dropped {
		return owner.String(), protection{}
	}
	if err == nil && v.action == Update {
		for _, rule := range theirs.Rules {
			if compiled, err := ignore.Compile(rule); err == nil && compiled.Selects(v.key) && !slices.ContainsFunc(slices.Concat(b.def.Ignore, b.record.Rules), rule.Equal) {
				return owner.String(), protection{"an ignore rule was added for it (" + rule.Summary() + ")", "Add that rule here too"}
			}
		}
	}
	return "", protection{}
}

// hasDropped reports whether the app is known for certain not to render an object.
func (a *app) hasDropped(key ObjectID) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.orphaned || (a.desired != nil && a.readProblem == nil && a.desired.byKey[key] == nil)
}
