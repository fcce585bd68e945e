package engine

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestTheLoopWritesAGeneratedSecretsOtherFields(t *testing.T) {
	b := newBench(t)
	secret := func(data string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {" + data + " }\n"
	}
	const template, password = "shop/templates/all.yaml", "p: {{ randAlpha 16 }}"
	first := b.commit("shop/Chart.yaml", chartManifest, template, secret(password+", host: db1, old: x"))
	p := b.start(Headless, b.shop(automated))
	p.awaitSynced("shop", first)
	if note := resourceNamed(p.named("shop"), "Secret/login").Note; !strings.Contains(note, "another process may show it as out of sync") {
		t.Errorf("the note is %q", note)
	}
	kept := b.text("secret/login", "data", "p")
	has := func(key, value string) string {
		return `"` + key + `":"` + base64.StdEncoding.EncodeToString([]byte(value))
	}

	app := b.awaitRetired(p, b.commit(template, secret(password+", host: db2, user: admin")))
	b.wantLive(t, "secret/login", has("host", "db2"), has("user", "admin"), kept)
	left := resourceNamed(app, "Secret/login").Fields
	if len(left) != 1 || left[0].Fate != FateChange || left[0].Caveat != "generated anew in each render; only a sync by hand replaces it" {
		t.Errorf("these still differ: %+v", left)
	}
	preview, err := p.Preview(p.context(), Sync{App: b.id("shop")})
	if err != nil || preview.Resources[0].Fields[0].Caveat != "" {
		t.Errorf("the preview of a sync by hand is %+v, with the error %v", preview, err)
	}

	// The password's key is renamed, so the old key has its only copy.
	renamed := "q: {{ randAlpha 16 }}, user: admin, host: db3"
	b.awaitRetired(p, b.commit(template, secret(renamed)))
	b.wantLive(t, "secret/login", has("host", "db3"), kept)

	b.commit(template, secret(renamed)+`---
apiVersion: v1
kind: Pod
metadata: {name: client}
spec: {containers: [{name: c, image: "c:1", env: [{name: Q, valueFrom: {secretKeyRef: {name: login, key: q}}}]}]}`)
	testenv.Eventually(t, "the loop waits", func() bool { return strings.Contains(p.named("shop").Waiting, "needs the generated key q") })
	if writes := b.writesTo("secrets", "pods"); len(writes) != 3 {
		t.Errorf("the writes are %v", writes)
	}
}

func TestAFoldersFormerRevisionStartsNoSync(t *testing.T) {
	b := newBench(t)
	chart := func(value string) string { return configMap("a", "roll: {{ randAlpha 16 }}, k: "+value) }
	target := bareChart(t, t.TempDir(), chart("one"))
	b.start(Once, target).do(Sync{App: b.id("shop")})

	// Earlier releases took only the name of an unstable object.
	object := sha256.Sum256([]byte("[ ConfigMap  a]"))
	total := sha256.Sum256(object[:])
	stored := b.storedRecord("shop")
	stored.LastApplied, stored.LastAttempted, stored.Hooks = hex.EncodeToString(total[:20]), hex.EncodeToString(total[:20]), nil
	b.plantRecord("shop", stored)
	options := b.options(Headless, target)
	options.Bare.Auto, options.Yes = true, true
	p := startEngine(t, options)
	testenv.Eventually(t, "the app is taken over", func() bool { return b.storedRecord("shop").Hooks != nil && p.named("shop").Settled })

	writeFile(t, filepath.Join(target, "templates", "all.yaml"), chart("two"))
	testenv.Eventually(t, "the edit is in the history", func() bool { return len(b.storedRecord("shop").History) == 2 })
	if b.awaitValue("a", "two"); !slices.Equal(b.writesTo("configmaps"), []string{"patch a", "patch a"}) {
		t.Errorf("the writes are %v", b.writesTo("configmaps"))
	}
}
