package helmrepo

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/helmpath"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// access is how the user reaches a repository.
type access struct {
	client *http.Client
	login  *url.Userinfo
	// everywhere is the user's own consent to send the login to any host that the index names.
	everywhere bool
}

// added is what helm repo add stores.
type added struct {
	URL, Username, Password string
	CertFile                string `yaml:"certFile"`
	KeyFile                 string `yaml:"keyFile"`
	CAFile                  string `yaml:"caFile"`
	PassCredentials         bool   `yaml:"pass_credentials_all"`
}

func accessTo(env remote.Env, address *url.URL) (access, error) {
	stored := lookUp(address)
	found := access{client: env.HTTP, login: cmp.Or(address.User, remote.Netrc(address))}
	if address.User == nil && stored.Username+stored.Password != "" {
		found.login, found.everywhere = url.UserPassword(stored.Username, stored.Password), stored.PassCredentials
	}
	if stored.CAFile+stored.CertFile == "" {
		return found, nil
	}
	config, err := stored.tls()
	if err != nil {
		return found, fault.New(fault.Read, fault.Credentials, "Repair the files, or run helm repo add again.",
			"cannot load the certificates for %s: %v", remote.Redact(address.String()), err)
	}
	found.client = remote.NewClient(env.Timeout)
	found.client.Transport.(*http.Transport).TLSClientConfig = config
	return found, nil
}

func lookUp(address *url.URL) added {
	var file struct{ Repositories []added }
	content, _ := os.ReadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	_ = yaml.Unmarshal(content, &file)
	for _, stored := range file.Repositories {
		at, err := url.Parse(stored.URL)
		if err == nil && remote.SameServer(at, address) && strings.Trim(at.Path, "/") == strings.Trim(address.Path, "/") {
			return stored
		}
	}
	return added{}
}

func (a added) tls() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if a.CertFile != "" {
		pair, err := tls.LoadX509KeyPair(a.CertFile, a.KeyFile)
		if err != nil {
			return nil, err
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if a.CAFile == "" {
		return config, nil
	}
	authority, err := os.ReadFile(a.CAFile)
	if config.RootCAs = x509.NewCertPool(); err == nil && !config.RootCAs.AppendCertsFromPEM(authority) {
		err = errors.New(a.CAFile + " holds no certificate")
	}
	return config, err
}
