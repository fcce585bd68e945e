package remote

import (
	"context"
	"net/http"
	"net/url"
	"strings"
)

// Download is a file fetched over HTTP.
type Download struct {
	Content []byte
	header  http.Header
}

// Get describes one download.
type Get struct {
	URL url.URL
	// Login is used in place of any in the URL.
	Login *url.Userinfo
	Limit int64
	// Packed says that the file is compressed with gzip, and is wanted as it is.
	Packed bool
	// Known is returned if the server says that it is still current.
	Known    *Download
	Progress func(string)
}

// Do downloads the file.
func (g Get) Do(ctx context.Context, client *http.Client) (*Download, error) {
	g.URL.User = nil
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, g.URL.String(), nil)
	if err != nil {
		return nil, err
	}
	if g.Login != nil {
		password, _ := g.Login.Password()
		request.SetBasicAuth(g.Login.Username(), password)
	}
	request.Header.Set("User-Agent", "reconsole")
	if g.Packed {
		request.Header.Set("Accept-Encoding", "gzip") // net/http then leaves the decoding to us
	}
	// Last-Modified is not used: it cannot tell apart two versions from the same second.
	if g.Known != nil && g.Known.header.Get("ETag") != "" {
		request.Header.Set("If-None-Match", g.Known.header.Get("ETag"))
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified && g.Known != nil {
		return g.Known, nil
	}
	if err := Refusal(response); err != nil {
		return nil, err
	}
	name := Redact(request.URL.String())
	if response.ContentLength > g.Limit {
		return nil, TooLarge(name, g.Limit)
	}
	content, err := ReadAtMost(Meter(response.Body, name, g.Progress), g.Limit, name)
	if err == nil {
		content, err = Decode(content, response.Header.Get("Content-Encoding"), g.Packed, g.Limit, name)
	}
	if err != nil {
		return nil, err
	}
	return &Download{Content: content, header: response.Header}, nil
}

// IsPage reports whether the server sent a web page, as it does in place of a file that needs a sign-in.
func (d *Download) IsPage() bool {
	return strings.HasPrefix(http.DetectContentType(d.Content), "text/html")
}
