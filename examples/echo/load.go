package main

import (
	"bytes"
	"context"
	"fmt"
	"hash/crc32"
	"io"
	"net"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	requestSize = 64
	patience    = 30 * time.Second // for one connection or one reply
)

// A load says what the load generator, a child process, is to do.
type load struct {
	Address     string
	Connections int
	InFlight    int // requests outstanding at any time
	Requests    int
}

type loadResult struct {
	Checksum uint32 // of all the replies, in any order
	P50, P99 time.Duration
}

// A generator is the child's side. Its first call opens the connections and
// leaves them idle; its second sends the requests.
type generator struct {
	conns []net.Conn
}

func (g *generator) handle(ctx context.Context, l load) (loadResult, error) {
	if g.conns == nil {
		return loadResult{}, g.connect(ctx, l)
	}
	return g.send(ctx, l)
}

// connect uses each connection once, so that the server has built all it keeps for one.
func (g *generator) connect(ctx context.Context, l load) error {
	// Linux hands even ports to unbound sockets and odd ones to bound sockets, and
	// searches slowly once either half is gone. Taking turns doubles what fits.
	dialers := []net.Dialer{{Timeout: patience}, {Timeout: patience, LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}}
	var c caller
	for i := range l.Connections {
		conn, err := dialers[i%2].DialContext(ctx, "tcp", l.Address)
		if err == nil {
			g.conns = append(g.conns, conn)
			_, err = c.call(conn, i)
		}
		if err != nil {
			return fmt.Errorf("connection %d of %d failed; lower -connections, or raise the limit on open files: %w", i+1, l.Connections, err)
		}
	}
	return nil
}

// send is a closed loop: each of InFlight callers takes its share of the
// connections in turn, and sends a request as soon as it has the last reply.
func (g *generator) send(ctx context.Context, l load) (loadResult, error) {
	latencies := make([]time.Duration, l.Requests)
	callers := make([]caller, min(l.InFlight, len(g.conns)))
	group, ctx := errgroup.WithContext(ctx)
	for i := range callers {
		conns := g.conns[i*len(g.conns)/len(callers) : (i+1)*len(g.conns)/len(callers)]
		group.Go(func() (err error) {
			for n := i; n < l.Requests && err == nil; n += len(callers) {
				if err = ctx.Err(); err == nil {
					latencies[n], err = callers[i].call(conns[n/len(callers)%len(conns)], n)
				}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return loadResult{}, err
	}
	slices.Sort(latencies)
	result := loadResult{P50: latencies[l.Requests/2], P99: latencies[l.Requests*99/100]}
	for _, c := range callers {
		result.Checksum += c.checksum
	}
	return result, nil
}

// hangUp resets the connections, so that thousands of ports do not linger in TIME_WAIT.
func (g *generator) hangUp() {
	for _, conn := range g.conns {
		_ = conn.(*net.TCPConn).SetLinger(0) // without it the close is merely slower
		conn.Close()
	}
}

// A caller makes one request at a time, and checks each reply.
type caller struct {
	request, want, got []byte
	checksum           uint32
}

func (c *caller) call(conn net.Conn, n int) (time.Duration, error) {
	c.request = strconv.AppendInt(c.request[:0], int64(n), 10)
	for len(c.request) < requestSize-1 {
		c.request = append(c.request, '.')
	}
	c.request = append(c.request, '\n')
	c.want = appendReply(c.want[:0], c.request)
	c.got = slices.Grow(c.got[:0], len(c.want))[:len(c.want)]

	start := time.Now()
	if err := conn.SetDeadline(start.Add(patience)); err != nil {
		return 0, err
	}
	if _, err := conn.Write(c.request); err != nil {
		return 0, err
	}
	if _, err := io.ReadFull(conn, c.got); err != nil {
		return 0, fmt.Errorf("no reply to request %d: %w", n, err)
	}
	latency := time.Since(start)
	if !bytes.Equal(c.got, c.want) {
		return 0, fmt.Errorf("request %d got the reply %q, not %q", n, c.got, c.want)
	}
	c.checksum += crc32.ChecksumIEEE(c.got)
	return latency, nil
}
