package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"sync"
	"time"
)

// serveGoroutines gives each connection a goroutine. One that waits for a
// request holds a small stack and no thread.
func serveGoroutines(ctx context.Context, address string, ready func(string)) error {
	return acceptAll(ctx, address, ready, func(conn *net.TCPConn) { converse(conn) })
}

// converse answers requests until the client leaves or breaks the protocol.
func converse(conn io.ReadWriter) {
	requests := bufio.NewReaderSize(conn, maxRequest)
	var reply []byte
	for {
		line, err := requests.ReadSlice('\n')
		if err != nil {
			return
		}
		reply = appendReply(reply[:0], line)
		if _, err := conn.Write(reply); err != nil {
			return
		}
	}
}

// acceptAll calls handle in a new goroutine for each connection. When ctx ends
// it hangs up on them all, and waits for their goroutines.
func acceptAll(ctx context.Context, address string, ready func(string), handle func(*net.TCPConn)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { listener.Close() })
	ready(listener.Addr().String())

	var handlers sync.WaitGroup
	defer handlers.Wait()
	for {
		conn, err := listener.(*net.TCPListener).AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return nil
		}
		if err != nil { // most often out of descriptors, which passes as clients leave
			log.Print(err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		handlers.Go(func() {
			defer conn.Close()
			stop := context.AfterFunc(ctx, func() { conn.Close() })
			defer stop()
			handle(conn)
		})
	}
}
