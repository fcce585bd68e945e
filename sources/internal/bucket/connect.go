package bucket

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/reconsole/reconsole/internal/fault"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

const amazon = "https://s3.amazonaws.com"

// connect uses the same variables and profiles as the AWS command line. The user's credentials go only to the
// endpoint that is configured there. An endpoint in the source's address gets that address's own login, or
// none.
//
// For Amazon the user's usual region is only a guess, which is made if mayGuess is set.
func connect(ctx context.Context, env remote.Env, address *url.URL, mayGuess bool) (_ *minio.Client, guessed bool, _ error) {
	profile, query := readProfile(), address.Query()
	own, err := parseEndpoint(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), profile["endpoint_url"], amazon))
	endpoint := own
	if named := query.Get("endpoint"); named != "" && err == nil {
		endpoint, err = parseEndpoint(named)
	}
	if err != nil {
		return nil, false, err
	}
	options := &minio.Options{Secure: endpoint.Scheme == "https", Transport: env.HTTP.Transport, MaxRetries: 1, Region: query.Get("region")}
	if isAmazon := endpoint.String() == amazon; options.Region == "" && (mayGuess || !isAmazon) {
		options.Region = cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), profile["region"])
		guessed = isAmazon && options.Region != ""
	}
	if address.User != nil || !remote.SameServer(own, endpoint) {
		secret, _ := address.User.Password()
		options.Creds = credentials.NewStaticV4(address.User.Username(), secret, "")
	} else if options.Creds, err = findCredentials(&credentials.CredContext{Client: env.HTTP, Context: ctx}); err != nil {
		return nil, false, err
	}
	client, err := minio.New(endpoint.Host, options)
	return client, guessed, err
}

func parseEndpoint(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	return remote.Parse(address)
}

// findCredentials asks a metadata service only if the environment names one.
func findCredentials(via *credentials.CredContext) (*credentials.Credentials, error) {
	var provider credentials.Provider = &credentials.FileAWSCredentials{}
	explicit := os.Getenv("AWS_PROFILE") != ""
	switch {
	case os.Getenv("AWS_ACCESS_KEY_ID") != "":
		provider = &credentials.EnvAWS{}
	case !explicit && os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE")+os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") != "":
		provider, explicit = &credentials.IAM{}, true
	}
	found := credentials.New(provider)
	_, err := found.GetWithContext(via)
	switch {
	case err == nil:
		return found, nil
	case !explicit && (errors.Is(err, fs.ErrNotExist) || strings.HasSuffix(err.Error(), "does not exist")):
		return credentials.NewStaticV4("", "", ""), nil
	case ini.IsErrDelimiterNotFound(err), ini.IsErrEmptyKeyName(err):
		err = errors.New("a line of the AWS configuration does not parse") // the library would quote it
	}
	return nil, fault.New(fault.Read, fault.Credentials, login, "cannot get AWS credentials: %s", remote.Scrub(err.Error()))
}

func readProfile() map[string]string {
	config, err := ini.Load(cmp.Or(os.Getenv("AWS_CONFIG_FILE"), remote.Home(".aws", "config")))
	if err != nil {
		return nil
	}
	name := cmp.Or(os.Getenv("AWS_PROFILE"), "default")
	if config.HasSection("profile " + name) {
		name = "profile " + name
	}
	return config.Section(name).KeysHash()
}
