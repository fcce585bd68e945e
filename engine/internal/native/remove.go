package native

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/actions"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/compare"
	"github.com/reconsole/reconsole/engine/internal/prune"
	"github.com/reconsole/reconsole/engine/internal/reconcile"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// namedInWarning is how many objects a warning names before it counts the rest.
const namedInWarning = 8

// removal implements actions.Remover.
type removal struct {
	app    *reconcile.App
	syncer *reconcile.Syncer
}

func (m removal) Remove(ctx context.Context, action api.Remove) (*actions.Proposal, error) {
	if err := actions.AwaitWritable(ctx, m.app); err != nil {
		return nil, err
	}
	in := m.app.State().Inputs
	if in.Record == record.None {
		return nil, api.Refusal("There is nothing to remove.", "%s has no record in the cluster", m.app.ID())
	}
	p := actions.New("Remove "+m.app.ID().Name, "Its record is deleted, with its history, pause and added rules.")
	var doomed []prune.Member
	if action.Cascade {
		var err error
		if doomed, err = m.describeCascade(ctx, in, p); err != nil {
			return nil, err
		}
		p.Offers = []api.Offer{{Label: "Remove the app and leave its objects", Action: api.Remove{App: action.App}}}
	} else {
		p.Notes = append(p.Notes, "Its objects stay as they are.")
		p.Offers = []api.Offer{{Label: "Remove the app and delete its objects", Action: api.Remove{App: action.App, Cascade: true}}}
	}
	p.OnCommit("removed, with "+text.Count(len(doomed), "object"), func(ctx context.Context) error {
		return m.commit(ctx, prune.InTurns(doomed, in.Definition))
	})
	return p.AllOrNothing(func(string) error { return api.Refusal(actions.ConfirmIt, "nothing was removed, for want of a yes") }), nil
}

// describeCascade returns the objects that go with the app.
func (m removal) describeCascade(ctx context.Context, in compare.Inputs, p *actions.Proposal) (doomed []prune.Member, err error) {
	id, c := m.app.ID(), m.app.Destination()
	var members []prune.Member
	healths := map[cluster.Key]api.Health{}
	for _, r := range m.app.Results() {
		switch _, listed := in.Record.Inventory[r.Key]; {
		case !listed:
		case r.Problem != nil && r.Problem.Phase == fault.Observe && r.Problem.Cause != fault.MissingCRD:
			return nil, r.Problem
		case r.Live != nil && r.Live.Record == api.TrackingID(id):
			members = append(members, prune.Member{Type: r.Type, Live: r.Live, ManagedBy: c.Controllers.ManagedBy(ctx, r.Live), RenderedBy: c.OtherRenderer(id, r.Key)})
			healths[r.Key] = api.Health(r.Health.Status)
		}
	}
	doomed, p.Warnings = prune.Cascade(members, in.Definition.Options)
	for _, member := range doomed {
		key := member.Live.Key
		if prune.HoldsObjects(key) {
			p.Warnings = append(p.Warnings, cascadeWarning(ctx, m.app, key))
		} else if prune.HoldsData(member.Live) {
			p.Warnings = append(p.Warnings, "The data of "+key.String()+" may go with it.")
		}
		p.Hash += member.Live.UID
		p.Resources = append(p.Resources, &api.Resource{ID: key, UID: member.Live.UID, Action: api.Prune, Sync: api.OutOfSync, Health: healths[key]})
	}
	if len(doomed) > 0 {
		p.Confirmations = []string{fmt.Sprintf("Delete %s of %s", text.Count(len(doomed), "object"), id)}
	}
	return doomed, nil
}

// commit stops the app and its running sync first, so that nothing creates again what is deleted.
// It deletes the record last, so that a removal which was cut short can be run again.
func (m removal) commit(ctx context.Context, turns [][]prune.Member) error {
	if err := m.syncer.Requester().Instruct(ctx, func(r *record.Record) { r.NeedsSync, r.Cancelled = true, r.Serial }); err != nil {
		return err
	}
	if err := m.app.Changes().Until(ctx, func() bool { return m.syncer.Running() == nil }); err != nil {
		return err
	}
	if err := m.syncer.Cascade(ctx, turns); err != nil {
		return err
	}
	if err := m.syncer.Store().Delete(ctx); err != nil {
		return err
	}
	m.app.Forget()
	return nil
}

// cascadeWarning lists what deleting a Namespace or a CRD would take with it.
func cascadeWarning(ctx context.Context, app *reconcile.App, doomed cluster.Key) string {
	var names []string
	list := func(served cluster.Type, namespace string) {
		found, _ := app.Destination().Client.List(ctx, served, namespace, cluster.ListOptions{})
		for _, object := range found {
			if object.Key.Name != "kube-root-ca.crt" {
				names = append(names, object.Key.String())
			}
		}
	}
	plurals, namespace := []string{doomed.Name}, ""
	if doomed.Is("", "Namespace") {
		plurals, namespace = []string{"persistentvolumeclaims", "statefulsets", "deployments", "daemonsets", "cronjobs", "services", "secrets", "configmaps"}, doomed.Name
	}
	for _, kind := range plurals {
		if served, err := app.Destination().Client.TypeNamed(ctx, kind); err == nil {
			list(served, namespace)
		}
	}
	for _, r := range app.Results() {
		if namespace != "" && r.Key.Namespace == namespace && r.Live != nil && !slices.Contains(names, r.Key.String()) {
			names = append(names, r.Key.String())
		}
	}
	if len(names) > namedInWarning {
		names = append(names[:namedInWarning], fmt.Sprintf("%d more", len(names)-namedInWarning))
	}
	if names == nil {
		return fmt.Sprintf("Deleting %s deletes all that it holds; nothing was found there that you may list.", doomed)
	}
	return fmt.Sprintf("Deleting %s deletes all that it holds, such as %s.", doomed, strings.Join(names, ", "))
}
