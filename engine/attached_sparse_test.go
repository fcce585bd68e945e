package engine

func fluxSparseCheckout(b *bench) {
	b.fluxFetches(b.commit("shop/in/a.yaml", configMap("in", "k: one"), "shop/out/a.yaml", configMap("out", "k: one")))
	b.Apply(b.t, "installer", b.ns, b.kustomization("sparse", ""))
	p := b.attach("sparse")
	p.awaitFates("sparse", "ConfigMap/in create", "ConfigMap/out create")
	b.Patch(b.t, "installer", b.ns, "gitrepositories.source.toolkit.fluxcd.io/repo", "spec: {sparseCheckout: [./shop/in]}")
	p.awaitFates("sparse", "ConfigMap/in create")
}
