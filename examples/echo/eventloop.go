package main

import (
	"bytes"
	"context"
	"log"
	"net"
	"runtime"
	"sync"

	"github.com/panjf2000/gnet/v2"
)

// maxUnsent bounds the replies kept for a client that does not read them. An
// event loop cannot wait for it, as a goroutine would, so it hangs up.
const maxUnsent = 1 << 20

// serveEventLoops shares all connections among one event loop for each P.
func serveEventLoops(ctx context.Context, address string, ready func(string)) error {
	address, err := fixPort(address)
	if err != nil {
		return err
	}
	events := &eventHandler{booted: func(engine gnet.Engine) {
		context.AfterFunc(ctx, func() { _ = engine.Stop(context.Background()) }) // Run returns any error
		ready(address)
	}}
	return gnet.Run(events, "tcp://"+address,
		gnet.WithNumEventLoop(runtime.GOMAXPROCS(0)),
		gnet.WithReuseAddr(true),
		gnet.WithLogger(stderrLogger{}))
}

// fixPort replaces port 0 with a free one, because gnet does not say which it got.
func fixPort(address string) (string, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

type eventHandler struct {
	gnet.BuiltinEventEngine
	booted func(gnet.Engine)
}

func (h *eventHandler) OnBoot(engine gnet.Engine) gnet.Action {
	h.booted(engine)
	return gnet.None
}

// OnTraffic answers the whole lines that have arrived, and leaves the rest buffered.
func (*eventHandler) OnTraffic(conn gnet.Conn) gnet.Action {
	arrived, err := conn.Peek(-1)
	if err != nil {
		return gnet.Close
	}
	reply := replyBuffers.Get().(*[]byte)
	defer replyBuffers.Put(reply)
	*reply = (*reply)[:0]

	rest := arrived
	for {
		end := bytes.IndexByte(rest[:min(len(rest), maxRequest)], '\n') + 1
		if end == 0 {
			break
		}
		*reply, rest = appendReply(*reply, rest[:end]), rest[end:]
	}
	if answered := len(arrived) - len(rest); answered > 0 { // Discard(0) would drop everything
		if _, err := conn.Discard(answered); err != nil {
			return gnet.Close
		}
		if _, err := conn.Write(*reply); err != nil {
			return gnet.Close
		}
	}
	if len(rest) >= maxRequest || conn.OutboundBuffered() > maxUnsent {
		return gnet.Close
	}
	return gnet.None
}

// replyBuffers spares each idle connection a buffer of its own.
var replyBuffers = sync.Pool{New: func() any { return new([]byte) }}

// stderrLogger keeps gnet's errors, and keeps its chatter off stdout.
type stderrLogger struct{}

func (stderrLogger) Debugf(string, ...any)             {}
func (stderrLogger) Infof(string, ...any)              {}
func (stderrLogger) Warnf(string, ...any)              {}
func (stderrLogger) Errorf(format string, args ...any) { log.Printf(format, args...) }
func (stderrLogger) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
