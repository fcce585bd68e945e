package git

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"

	"github.com/reconsole/reconsole/sources/internal/remote"
)

// httpPeer speaks Git's smart HTTP protocol.
type httpPeer struct {
	env     remote.Env
	address address

	// What the last listing found: where redirects lead, and the login that works there.
	base    url.URL
	login   *url.Userinfo
	offered *capability.List
}

const listPath = "/info/refs"

func (p *httpPeer) list(ctx context.Context) (refs, error) {
	start := p.address.URL
	start.User = nil
	if !remote.SameServer(&p.base, &start) || p.login == nil {
		p.login = p.address.User
	}
	p.base = start
	all, err := p.listAs(ctx)
	if !wantsLogin(err) {
		return all, err
	}
	// Stored logins are looked up anew after each refusal, so a rotated token is picked up.
	for login := range storedLogins(ctx, p.env, p.base, p.address.User) {
		p.login = login
		if all, err = p.listAs(ctx); !wantsLogin(err) {
			return all, err
		}
	}
	p.login = nil
	return nil, err
}

func wantsLogin(err error) bool {
	refusal, ok := errors.AsType[*remote.StatusError](err)
	return ok && (refusal.Code == http.StatusUnauthorized || refusal.Code == http.StatusForbidden || refusal.Code == http.StatusNotFound)
}

func (p *httpPeer) listAs(ctx context.Context) (refs, error) {
	address := p.base.JoinPath(listPath)
	address.RawQuery = strings.TrimPrefix(address.RawQuery+"&service=git-upload-pack", "&")
	response, err := p.send(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	p.follow(response.Request.URL)
	if response.StatusCode == http.StatusNonAuthoritativeInfo {
		response.StatusCode = http.StatusUnauthorized // Azure DevOps's sign-in page
	}
	if err := remote.Refusal(response); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-git-upload-pack-advertisement") {
		return nil, errors.New("the server does not answer as a Git repository does")
	}
	advertised, err := readAdvertisement(response.Body)
	if err != nil {
		return nil, err
	}
	p.offered = advertised.Capabilities
	return refsOf(advertised), nil
}

// follow moves to where a redirect led, leaving the login behind if that is another server.
func (p *httpPeer) follow(reached *url.URL) {
	name, isRepository := strings.CutSuffix(reached.Path, listPath)
	if !isRepository || name == strings.TrimSuffix(p.base.Path, "/") && reached.Host == p.base.Host && reached.Scheme == p.base.Scheme {
		return
	}
	if !remote.SameServer(&p.base, reached) {
		p.login = nil
	}
	p.base = url.URL{Scheme: reached.Scheme, Host: reached.Host, Path: name}
}

func (p *httpPeer) send(ctx context.Context, method string, address *url.URL, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, address.String(), body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "git/2 (reconsole)")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-git-upload-pack-request")
		request.Header.Set("Accept", "application/x-git-upload-pack-result")
	}
	if p.login != nil {
		password, _ := p.login.Password()
		request.SetBasicAuth(p.login.Username(), password)
	}
	return p.env.HTTP.Do(request)
}

func (p *httpPeer) fetch(ctx context.Context, into clone, wants []plumbing.Hash, progress func(string)) error {
	if p.offered == nil {
		if _, err := p.list(ctx); err != nil {
			return err
		}
	}
	request := packRequest(p.offered, wants, into.haves())
	response, err := p.send(ctx, http.MethodPost, p.base.JoinPath("git-upload-pack"), bytes.NewReader(request))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := remote.Refusal(response); err != nil {
		return err
	}
	pack, err := packIn(remote.Meter(response.Body, p.address.String(), progress), p.offered)
	if err != nil {
		return err
	}
	return into.addPack(pack)
}
