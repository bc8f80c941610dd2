package main

import (
	"context"
	"log"
	"net"
	"runtime"
)

// maxThreads stays clear of the 10,000 threads at which Go ends the program.
const maxThreads = 9000

// serveLockedThreads gives each connection an OS thread, the way Go offers one.
// The runtime's poller still notices each request, on some other thread, which
// must then wake this one and go to sleep itself.
func serveLockedThreads(ctx context.Context, address string, ready func(string)) error {
	return acceptAll(ctx, address, ready, limitThreads(func(conn *net.TCPConn) {
		runtime.LockOSThread() // never unlocked, so the thread ends with the connection
		converse(conn)
	}))
}

// limitThreads turns away the connections beyond maxThreads.
func limitThreads(handle func(*net.TCPConn)) func(*net.TCPConn) {
	threads := make(chan struct{}, maxThreads)
	return func(conn *net.TCPConn) {
		select {
		case threads <- struct{}{}:
			handle(conn)
			<-threads
		default:
			log.Printf("turned a connection away: this variant holds %d at most; lean has no such limit", maxThreads)
		}
	}
}
