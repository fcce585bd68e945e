package bucket

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/reconsole/reconsole/sources/internal/cache"
	"github.com/reconsole/reconsole/sources/internal/remote"
)

// amazonIn answers in process, as Amazon does for a bucket in one region. It opens no connection.
type amazonIn struct {
	region string
	// hidden says that only the bucket's own region knows it, as in China and GovCloud.
	hidden bool
}

func (a amazonIn) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	switch there := strings.Contains(r.URL.Host, a.region); {
	case !there && a.hidden:
		http.Error(w, "<Error><Code>NoSuchBucket</Code></Error>", http.StatusNotFound)
	case r.URL.Query().Has("location"):
		fmt.Fprintf(w, "<LocationConstraint>%s</LocationConstraint>", a.region)
	case !there:
		http.Error(w, "<Error><Code>PermanentRedirect</Code></Error>", http.StatusMovedPermanently)
	case r.URL.Query().Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult><Contents><Key>shop/a.yaml</Key><Size>1</Size></Contents></ListBucketResult>")
	default:
		w.Header().Set("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
		fmt.Fprint(w, "a")
	}
	return w.Result(), nil
}

func TestAmazonsRegion(t *testing.T) {
	for name, c := range map[string]struct {
		usual, query string
		amazon       amazonIn
		problem      string
	}{
		"the usual region is asked":   {usual: "us-gov-west-1", amazon: amazonIn{"us-gov-west-1", true}},
		"a bucket elsewhere is found": {usual: "eu-west-1", amazon: amazonIn{region: "ap-south-1"}},
		"no region is needed":         {amazon: amazonIn{region: "ap-south-1"}},
		"the address comes first":     {usual: "eu-west-1", query: "?region=cn-north-1", amazon: amazonIn{"cn-north-1", true}},
		"the address is not a guess":  {query: "?region=eu-west-1", amazon: amazonIn{region: "ap-south-1"}, problem: "is in another region"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, unset := range []string{"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_DEFAULT_REGION", "AWS_PROFILE", "AWS_SESSION_TOKEN"} {
				t.Setenv(unset, "")
			}
			t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			t.Setenv("AWS_CONFIG_FILE", t.TempDir()+"/none")
			t.Setenv("AWS_ACCESS_KEY_ID", "test")
			t.Setenv("AWS_SECRET_ACCESS_KEY", "test")
			t.Setenv("AWS_REGION", c.usual)
			b, err := New(remote.Env{Cache: cache.New(t.TempDir(), 1<<20), HTTP: &http.Client{Transport: c.amazon}}, "s3://manifests/shop"+c.query)
			if err != nil {
				t.Fatal(err)
			}
			version, err := b.Resolve(t.Context(), remote.Target{}, func(string) {})
			if err == nil {
				_, err = version.Root.Child("a.yaml")
			}
			if (err == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(err), c.problem) {
				t.Errorf("got %v, want %q", err, c.problem)
			}
		})
	}
}
