package harness

import (
	"net/netip"
	"syscall"
	"testing"
)

// FreeAddr returns a loopback address, host:port, that nothing listens on. Until the test ends, a
// bound socket keeps the kernel from giving the port to anyone else. A server that sets SO_REUSEADDR can take it.
func FreeAddr(t testing.TB) string {
	t.Helper()
	loopback := [4]byte{127, 0, 0, 1}
	fd, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	Must(t, err)
	t.Cleanup(func() { Must(t, syscall.Close(fd)) })
	Must(t, syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1))
	Must(t, syscall.Bind(fd, &syscall.SockaddrInet4{Addr: loopback}))
	bound, err := syscall.Getsockname(fd)
	Must(t, err)
	return netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(bound.(*syscall.SockaddrInet4).Port)).String()
}
