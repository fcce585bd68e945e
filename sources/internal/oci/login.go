package oci

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"

	"helm.sh/helm/v4/pkg/helmpath"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

func (r *Registry) newClient(env remote.Env) *auth.Client {
	client := &auth.Client{Client: env.HTTP, Cache: auth.NewCache()}
	client.SetUserAgent("reconsole")
	// Some stores label a compressed layer with Content-Encoding. net/http would unpack it, and its digest fail.
	client.Header.Set("Accept-Encoding", "identity")
	client.Credential = func(ctx context.Context, host string) (auth.Credential, error) {
		if r.address.User != nil && host == (registry.Reference{Registry: r.address.Host}).Host() {
			password, _ := r.address.User.Password()
			return auth.Credential{Username: r.address.User.Username(), Password: password}, nil
		}
		ctx, cancel := context.WithTimeout(ctx, env.Timeout)
		defer cancel()
		// A broken credential store counts as empty, because public artifacts need no login.
		login, err := storedLogin(ctx, host)
		r.storeFailure.Store(&err)
		return login, nil
	}
	return client
}

// storedLogin reads Helm's and Docker's stores each time, so a new login is picked up.
func storedLogin(ctx context.Context, host string) (login auth.Credential, err error) {
	helm, helmErr := credentials.NewStore(cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json")), credentials.StoreOptions{})
	if helmErr == nil {
		if login, helmErr = credentials.Credential(helm)(ctx, host); login != auth.EmptyCredential {
			return login, nil
		}
	}
	docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err == nil {
		login, err = credentials.Credential(docker)(ctx, host)
	}
	return login, cmp.Or(err, helmErr)
}

// loginRemedy says if a credential store failed. It leaves out the store's own error, which may quote a
// password.
func (r *Registry) loginRemedy() string {
	remedy := "Sign in with docker login or helm registry login " + r.address.Host + "."
	failure := r.storeFailure.Load()
	if failure == nil || *failure == nil {
		return remedy
	}
	if absent, ok := errors.AsType[*exec.Error](*failure); ok {
		return "The credential helper " + absent.Name + " is not on PATH. " + remedy
	}
	return "Docker's or Helm's stored logins cannot be read, or their credential helper failed. " + remedy
}
