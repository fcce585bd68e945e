package oci

import (
	"cmp"
	"context"
	"net/url"
	"os"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

func newClient(env remote.Env, address *url.URL) *auth.Client {
	client := &auth.Client{Client: env.HTTP, Cache: auth.NewCache()}
	client.SetUserAgent("reconsole")
	client.Credential = func(ctx context.Context, host string) (auth.Credential, error) {
		if address.User != nil && host == (registry.Reference{Registry: address.Host}).Host() {
			password, _ := address.User.Password()
			return auth.Credential{Username: address.User.Username(), Password: password}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, env.Patience)
		defer cancel()
		return storedLogin(ctx, host), nil
	}
	return client
}

// storedLogin reads Helm's and Docker's stores each time, so a new login is
// picked up. A broken store counts as empty: public artifacts need none.
func storedLogin(ctx context.Context, host string) auth.Credential {
	helm, helmErr := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")), credentials.StoreOptions{})
	if helmErr == nil {
		if login, _ := credentials.Credential(helm)(ctx, host); login != auth.EmptyCredential {
			return login
		}
	}
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err != nil {
		return auth.EmptyCredential
	}
	login, _ := credentials.Credential(docker)(ctx, host)
	return login
}
