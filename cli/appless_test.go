package cli

import (
	"strings"
	"testing"

	"github.com/reconsole/reconsole/internal/testenv"
)

func TestAnObjectNeedsNoApp(t *testing.T) {
	sh := online(t)
	sh.Write("shop/web.yaml", deployment("web:1"))
	sh.run(0, "sync", "shop", "--wait")
	sh.cluster.Apply(t, "kubectl", sh.namespace, strings.ReplaceAll(deployment("web:1"), "web", "loose")+"---\n"+configMap("notes", "k: v"))

	sh.run(0, "tree", "deploy/web").prints("Deployment/web", "Pod/web-")
	sh.run(0, "logs", "Deployment/"+sh.namespace+"/web", "-n", "default").prints("web-")
	sh.run(0, "events", "deploy/web").prints("ScalingReplicaSet")
	sh.run(0, "get", "cm/notes").prints("k: v")
	sh.run(0, "get", "deploy/web", "--desired").prints("image: web:1").omits("status:")
	sh.run(2, "get", "deploy/loose", "--desired").says("belong to no app")
	sh.run(2, "tree", "deploy/wbe").says("Deployment/" + sh.namespace + "/wbe does not exist")
	sh.run(2, "tree", "nokind/web").says("neither a file")

	// The released forms keep their meaning.
	app := sh.namespace + "/shop"
	sh.run(0, "tree", app).prints("Deployment/web").omits("loose")
	sh.run(2, "get", app).says("KIND/NAME is missing")
	sh.run(2, "patch", "image", app, "deploy/web").says("IMAGE is missing")

	sh.run(0, "patch", "scale", "deploy/loose", "2").says("No app has it").prints("Deployment/loose is patched")
	sh.run(0, "patch", "image", "deploy/web", "web:2").omits("No app has it")
	sh.run(1, "diff", "shop").prints("web:2")
	sh.run(2, "patch", "edit", "cm/notes").says("no app that you can read")

	t.Run("but its app says what to mask", func(t *testing.T) {
		const password = "correct-horse"
		sh.Write("shop/db.yaml", testenv.Seal(t, "db.yaml", configMap("db", "password: "+password), "--encrypted-regex", "^password$"))
		sh.run(0, "sync", "shop", "--sops", "--yes")
		sh.run(0, "get", "cm/db").prints("********").omits(password)
		sh.run(0, "owners", "cm/db").prints("********").omits(password)
		sh.run(0, "get", "cm/db", "--sops").prints("********").omits(password)
	})
}
