package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

func TestMain(m *testing.M) {
	serveIfChild()
	os.Exit(m.Run())
}

// forEachServer runs test with a connection to each variant. Calling stop ends
// the server and waits for it.
func forEachServer(t *testing.T, test func(t *testing.T, conn net.Conn, stop func())) {
	for _, v := range variants {
		t.Run(v.Name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithCancel(t.Context())
			ready, stopped := make(chan string, 1), make(chan struct{})
			var serveErr error
			go func() {
				defer close(stopped)
				serveErr = v.Run(ctx, "127.0.0.1:0", func(address string) { ready <- address })
			}()
			stop := func() { cancel(); <-stopped }
			defer stop()
			select {
			case <-stopped:
				skipIfUnsupported(t, serveErr)
				t.Fatal(serveErr)
			case address := <-ready:
				conn, err := net.Dial("tcp", address)
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				if err := conn.SetDeadline(time.Now().Add(patience)); err != nil {
					t.Fatal(err)
				}
				test(t, conn, stop)
			}
		})
	}
}

func skipIfUnsupported(t *testing.T, err error) {
	if errors.Is(err, errors.ErrUnsupported) {
		t.Skip(err)
	}
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func wantHangUp(t *testing.T, conn net.Conn) {
	t.Helper()
	if rest, err := io.ReadAll(conn); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %q, %v; want the connection closed", rest, err)
	}
}

func TestLinesMayArriveInPiecesOrTogether(t *testing.T) {
	forEachServer(t, func(t *testing.T, conn net.Conn, _ func()) {
		longest := strings.Repeat("x", maxRequest-1) + "\n"
		for _, piece := range []string{"he", "l", "lo\n\nhel", "lo\n" + longest} {
			send(t, conn, piece)
			time.Sleep(5 * time.Millisecond) // lets it arrive alone
		}
		replies := bufio.NewReader(conn)
		for _, want := range []string{"363a3020 hello\n", "32d70693 \n", "363a3020 hello\n", string(appendReply(nil, []byte(longest)))} {
			if got, err := replies.ReadString('\n'); got != want {
				t.Fatalf("got %q, %v; want %q", got, err, want)
			}
		}
	})
}

func TestOverlongLineClosesTheConnection(t *testing.T) {
	forEachServer(t, func(t *testing.T, conn net.Conn, _ func()) {
		send(t, conn, strings.Repeat("x", maxRequest)+"\n")
		wantHangUp(t, conn)
	})
}

func TestStoppingHangsUpOnIdleClients(t *testing.T) {
	forEachServer(t, func(t *testing.T, conn net.Conn, stop func()) {
		if _, err := new(caller).call(conn, 1); err != nil {
			t.Fatal(err)
		}
		stop()
		wantHangUp(t, conn)
	})
}

func TestBusyPortIsAnError(t *testing.T) {
	forEachServer(t, func(t *testing.T, conn net.Conn, _ func()) {
		for _, second := range []server{serveGoroutines, serveEventLoops} {
			if err := second(t.Context(), conn.RemoteAddr().String(), nil); err == nil {
				t.Error("a second server started on the same port")
			}
		}
	})
}

func TestResultIsTheSameForEveryVariantAndShapeOfLoad(t *testing.T) {
	results := map[string]bool{}
	for i, v := range variants {
		t.Run(v.Name, func(t *testing.T) {
			var stdout, stderr strings.Builder
			err := benchmark(t.Context(), v.Run, load{Connections: 1 + 7*i, InFlight: 3, Requests: 500}, &stdout, &stderr)
			skipIfUnsupported(t, err)
			if err != nil {
				t.Fatal(err)
			}
			results[stdout.String()] = true
			if figures, err := timing.Parse(stderr.String()); err != nil || figures["p99_us"] < figures["p50_us"] {
				t.Errorf("timings: %v, %v", figures, err)
			}
		})
	}
	if len(results) != 1 {
		t.Errorf("results differ: %v", results)
	}
}

func TestLoadNoticesAWrongReply(t *testing.T) {
	wrong := func(ctx context.Context, address string, ready func(string)) error {
		return acceptAll(ctx, address, ready, func(conn *net.TCPConn) {
			_, _ = io.WriteString(conn, strings.Repeat("?", 2*requestSize))
			_, _ = io.Copy(io.Discard, conn)
		})
	}
	err := benchmark(t.Context(), wrong, load{Connections: 1, InFlight: 1, Requests: 1}, io.Discard, io.Discard)
	if err == nil || !strings.Contains(err.Error(), "got the reply") {
		t.Errorf("got %v", err)
	}
}
