package servers

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// AccessKey is the only key that S3 accepts. It does not check signatures.
const AccessKey = "test-access-key"

const bucket = "manifests"

// S3 is a server with one bucket.
type S3 struct {
	*HTTP
	// URL is s3://manifests.
	URL string

	t       testing.TB
	backend *s3mem.Backend
}

// NewS3 returns an empty bucket.
func NewS3(t testing.TB) *S3 {
	t.Helper()
	backend := s3mem.New()
	check(t, backend.CreateBucket(bucket))
	handler := gofakes3.New(backend).Server()
	server := Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential="+AccessKey+"/") {
			http.Error(w, "<Error><Code>AccessDenied</Code></Error>", http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	return &S3{HTTP: server, URL: "s3://" + bucket, t: t, backend: backend}
}

// Env returns the variables that point a client at the server.
func (s *S3) Env() map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL_S3": s.Base, "AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": "test-secret-key",
	}
}

// Put stores an object.
func (s *S3) Put(key, content string) {
	s.t.Helper()
	headers := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
	_, err := s.backend.PutObject(bucket, key, headers, strings.NewReader(content), int64(len(content)), nil)
	check(s.t, err)
}

// Delete removes an object.
func (s *S3) Delete(key string) {
	s.t.Helper()
	_, err := s.backend.DeleteObject(bucket, key)
	check(s.t, err)
}
