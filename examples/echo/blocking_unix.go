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
		stop := context.AfterFunc(ctx, func() { _ = syscall.Shutdown(int(socket.Fd()), syscall.SHUT_RDWR) })
		defer stop()
		converse(socket)
	}))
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
