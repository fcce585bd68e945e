package cluster

import "net/http"

// Transport is for a library that makes its own requests. They have this client's login, and pass its read-only gate.
func (c *Client) Transport() (server string, transport http.RoundTripper) {
	return c.rest.Get().URL().String(), c.rest.Client.Transport
}
