package controlplane

import (
	"os"
	"syscall"
)

// reservePort binds a loopback port without listening on it. Linux then hands the port to nobody who asks for
// a free one, even while the API server restarts, yet lets the API server listen on it by number.
func reservePort() (port int, release func(), err error) {
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, nil, err
	}
	socket := os.NewFile(uintptr(fd), "reserved port")
	var bound syscall.Sockaddr
	err = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1)
	if err == nil {
		err = syscall.Bind(fd, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})
	}
	if err == nil {
		bound, err = syscall.Getsockname(fd)
	}
	if err != nil {
		socket.Close()
		return 0, nil, err
	}
	return bound.(*syscall.SockaddrInet4).Port, func() { socket.Close() }, nil
}
