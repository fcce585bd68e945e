package listing

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconsole/reconsole/cluster"
	"github.com/reconsole/reconsole/engine/internal/api"
	"github.com/reconsole/reconsole/engine/internal/mask"
)

func TestAnUnchangedRowAgesAndIsMaskedOnceItsSecretIsKnown(t *testing.T) {
	var secrets mask.Texts
	listed := &table{
		in:      Cluster{Secrets: func() mask.Texts { return secrets }},
		columns: []metav1.TableColumnDefinition{{Name: "Name"}, {Name: "URL"}, {Name: "Port"}, {Name: "Ready"}, {Name: "Age"}},
	}
	objects := []*cluster.Object{{Key: cluster.Key{Name: "db"}, JSON: fmt.Appendf(nil,
		`{"metadata": {"creationTimestamp": %q}, "cells": ["db", "pg://correct-horse@db", 5432, null, "1s"]}`, time.Now().Add(-30*time.Hour).Format(time.RFC3339))}}
	for _, url := range []string{"pg://correct-horse@db", "pg://" + mask.Live + "@db"} {
		got := listed.list(objects, func(_, _ cluster.Key) api.AppID { return api.AppID{} }).Objects[0].Cells
		if want := []string{"db", url, "5432", "", "30h"}; !slices.Equal(got, want) {
			t.Errorf("the cells are %q, want %q", got, want)
		}
		secrets = mask.TextsOf([]string{"correct-horse"})
	}
}
