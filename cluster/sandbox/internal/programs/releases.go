package programs

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"
)

const (
	kubernetesReleases = "https://dl.k8s.io/release"
	etcdReleases       = "https://github.com/etcd-io/etcd/releases/download"
	etcdVersion        = "v3.6.5"

	stallTimeout = time.Minute
)

// releases are the Kubernetes and etcd projects' own downloads.
type releases struct {
	kubernetes, etcd string // base URLs
	os, arch         string
}

func (r releases) download(ctx context.Context, folder string, progress io.Writer) error {
	if r.os != "linux" {
		return fmt.Errorf("the Kubernetes project releases its servers for Linux only; on %s, install micromamba first", r.os)
	}
	for _, name := range []string{APIServer, ControllerManager} {
		url := fmt.Sprintf("%s/v%s/bin/linux/%s/%s", r.kubernetes, KubernetesVersion, r.arch, name)
		if err := fetchVerified(ctx, url, url+".sha256", filepath.Join(folder, name), progress); err != nil {
			return err
		}
	}
	release := r.etcd + "/" + etcdVersion
	bundle := fmt.Sprintf("etcd-%s-linux-%s", etcdVersion, r.arch)
	archive := filepath.Join(folder, bundle+".tar.gz")
	if err := fetchVerified(ctx, release+"/"+bundle+".tar.gz", release+"/SHA256SUMS", archive, progress); err != nil {
		return err
	}
	defer os.Remove(archive)
	return extract(archive, bundle+"/"+Etcd, filepath.Join(folder, Etcd))
}

func fetchVerified(ctx context.Context, url, checksumsURL, target string, progress io.Writer) error {
	name := path.Base(url)
	var checksums []byte
	err := get(ctx, checksumsURL, io.Discard, func(body io.Reader) (err error) {
		checksums, err = io.ReadAll(io.LimitReader(body, 1<<20))
		return err
	})
	if err != nil {
		return err
	}
	want := checksumOf(string(checksums), name)
	if want == "" {
		return fmt.Errorf("%s has no checksum for %s", checksumsURL, name)
	}
	hash := sha256.New()
	err = get(ctx, url, progress, func(body io.Reader) error { return writeProgram(target, io.TeeReader(body, hash)) })
	if err != nil {
		return err
	}
	if got := hex.EncodeToString(hash.Sum(nil)); got != want {
		return fmt.Errorf("%s has checksum %s, but %s was published", name, got, want)
	}
	return nil
}

// checksumOf reads a bare digest, or the output of sha256sum.
func checksumOf(checksums, name string) string {
	for line := range strings.Lines(checksums) {
		fields := strings.Fields(line)
		if len(fields) == 0 || len(fields[0]) != 2*sha256.Size {
			continue
		}
		if len(fields) == 1 || strings.TrimPrefix(fields[1], "*") == name {
			return strings.ToLower(fields[0])
		}
	}
	return ""
}

func get(ctx context.Context, url string, progress io.Writer, consume func(io.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("no data for %s", stallTimeout)) })
	defer stall.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", url, response.Status)
	}
	fmt.Fprintf(progress, "Downloading %s\n", path.Base(url))
	if err := consume(io.TeeReader(response.Body, &meter{total: response.ContentLength, progress: progress, stall: stall})); err != nil {
		return fmt.Errorf("%s: %w", url, err)
	}
	return nil
}

// meter reports each quarter of a download, and keeps a moving one from timing out.
type meter struct {
	done, total int64
	progress    io.Writer
	stall       *time.Timer
}

func (m *meter) Write(chunk []byte) (int, error) {
	m.stall.Reset(stallTimeout)
	before := m.done
	m.done += int64(len(chunk))
	if m.total > 0 && 4*m.done/m.total > 4*before/m.total {
		fmt.Fprintf(m.progress, "  %d%% of %d MB\n", 100*m.done/m.total, m.total>>20)
	}
	return len(chunk), nil
}

func extract(archive, member, target string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		return fmt.Errorf("%s: %w", filepath.Base(archive), err)
	}
	entries := tar.NewReader(unzipped)
	for {
		header, err := entries.Next()
		if err != nil {
			return fmt.Errorf("looking for %s in %s: %w", member, filepath.Base(archive), err)
		}
		if path.Clean(header.Name) == member {
			return writeProgram(target, entries)
		}
	}
}

func writeProgram(target string, content io.Reader) error {
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o700)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
