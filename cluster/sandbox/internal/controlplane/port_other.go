//go:build !linux

package controlplane

import "net"

// reservePort finds a free loopback port. It cannot be held for another process here, but macOS hands out
// ports in sequence, so this one comes up again only after all the others.
func reservePort() (port int, release func(), err error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, nil, err
	}
	return listener.Addr().(*net.TCPAddr).Port, func() {}, listener.Close()
}
