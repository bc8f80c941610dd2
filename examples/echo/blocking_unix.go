//go:build unix

package main

import (
	"context"
	"log"
	"net"
	"os"
	"runtime"
	"syscall"
)

// serveBlockingThreads gives each connection an OS thread the way C would: the
// thread sleeps in its own read call, and the kernel wakes it.
func serveBlockingThreads(ctx context.Context, address string, ready func(string)) error {
	return acceptAll(ctx, address, ready, limitThreads(func(conn *net.TCPConn) {
		runtime.LockOSThread()
		socket, err := leavePoller(conn)
		if err != nil {
			log.Print(err)
			return
		}
		defer socket.Close()
		stop := context.AfterFunc(ctx, func() { shutDown(socket) })
		defer stop()
		converse(socket)
	}))
}

// shutDown ends a blocking read, which Close would not. It fails only if the
// socket is closed already.
func shutDown(socket *os.File) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR) })
	}
}

// leavePoller swaps conn for a blocking descriptor that the runtime does not watch.
func leavePoller(conn *net.TCPConn) (*os.File, error) {
	defer conn.Close()
	raw, err := conn.SyscallConn()
	if err != nil {
		return nil, err
	}
	var fd int
	var dupErr error
	if err := raw.Control(func(original uintptr) { fd, dupErr = syscall.Dup(int(original)) }); err != nil {
		return nil, err
	}
	if dupErr != nil {
		return nil, os.NewSyscallError("dup", dupErr)
	}
	if err := syscall.SetNonblock(fd, false); err != nil {
		syscall.Close(fd)
		return nil, os.NewSyscallError("fcntl", err)
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}
