package timeline

import (
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/record"
	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/internal/text"
)

// TookEffect is false for an action that was turned away, or that had nothing to write. Such an action gets no entry.
func TookEffect(action api.Action, outcome *api.Outcome, err error) bool {
	if _, isSync := action.(api.Sync); isSync && outcome != nil && outcome.Operation != nil {
		return slices.ContainsFunc(outcome.Operation.Steps, func(s api.Step) bool { return s.State != api.StepSkipped })
	}
	if err == nil || errors.Is(err, api.ErrPreviewStale) {
		return err == nil
	}
	return outcome != nil || fault.From(err, fault.Apply).Cause != fault.Other
}

// OfAction describes an action that has ended, without its time and person. recorded says that the app has a record.
func OfAction(action api.Action, preview *api.Preview, recorded bool, outcome *api.Outcome, err error) Entry {
	moment := record.Moment{Kind: record.Action, Text: preview.Title}
	if len(preview.Resources) == 1 {
		moment.Object = preview.Resources[0].ID
	}
	switch action := action.(type) {
	case api.Pause:
		if moment.Kind = record.Pause; action.For > 0 {
			moment.Text += ", for " + text.Age(action.For)
		}
		moment.Text += ": " + action.Reason
	case api.Resume:
		moment = record.Moment{Kind: record.Pause, Text: preview.Title}
	default:
		// The record's history has a sync of the whole app.
		if sync, is := action.(api.Sync); is && len(sync.Objects) == 0 && recorded {
			moment = record.Moment{Kind: record.Sync, Text: preview.Title}
		}
		if err == nil && outcome != nil && outcome.Summary != "" {
			moment.Text += ": " + outcome.Summary
		}
	}
	if problem := new(fault.Error); errors.As(err, &problem) {
		moment.Text += "; failed: " + problem.Error()
	} else if err != nil {
		moment.Text += "; failed"
	}
	if err != nil {
		return Entry{moment, corev1.EventTypeWarning}
	}
	return Entry{moment, corev1.EventTypeNormal}
}
