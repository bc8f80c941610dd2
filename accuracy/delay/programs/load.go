package main

import (
	"context"
	"flag"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/schedtax/schedtax/accuracy/internal/loopback"
	"github.com/schedtax/schedtax/accuracy/internal/work"
)

// offer starts a request each millisecond, and times it from when it was due.
func offer(request func(i int)) {
	took := make([]time.Duration, *length/time.Millisecond)
	var wg sync.WaitGroup
	start := time.Now()
	for i := range took {
		due := start.Add(time.Duration(i) * time.Millisecond)
		time.Sleep(time.Until(due))
		wg.Go(func() {
			request(i)
			took[i] = time.Since(due)
		})
	}
	wg.Wait()
	printLatency(took)
}

// self returns a command that runs another of these programs.
func self(args ...string) *exec.Cmd {
	cmd := exec.Command(work.Must(os.Executable()), append([]string{"-for", length.String()}, args...)...)
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return cmd
}

// offerFromOutside has another process send the requests, so that they arrive whatever this one is doing.
func offerFromOutside(protocol, address string) { work.Check(self("client", protocol, address).Run()) }

func serveHTTP(handler http.HandlerFunc) {
	offerFromOutside("http", loopback.Serve(&http.Server{Handler: handler}))
}

func serveEcho(reply func(int)) {
	ln := loopback.Listen()
	go func() {
		for {
			conn := work.Must(ln.Accept())
			go func() {
				for message := make([]byte, 1); ; {
					if _, err := conn.Read(message); err != nil {
						return
					}
					reply(int(message[0]))
					work.Must(conn.Write(message))
				}
			}()
		}
	}()
	offerFromOutside("echo", ln.Addr().String())
}

func init() {
	programs["client"] = func() {
		// The scorer names a cgroup with no quota, since only the server is to be throttled.
		if procs := os.Getenv("CLIENT_CGROUP_PROCS"); procs != "" {
			work.Check(os.WriteFile(procs, []byte(strconv.Itoa(os.Getpid())), 0))
		}
		offer(map[string]func(string) func(int){"http": httpClient, "echo": echoClient, "grpc": grpcClient}[flag.Arg(1)](flag.Arg(2)))
	}
}

const connections = 200

func httpClient(url string) func(int) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections, MaxConnsPerHost: connections}, Timeout: time.Minute}
	return func(i int) {
		reply, err := client.Get(url + "/" + strconv.Itoa(i))
		work.Check(err)
		defer reply.Body.Close()
		work.Must(io.Copy(io.Discard, reply.Body))
	}
}

func echoClient(address string) func(int) {
	idle := make(chan net.Conn, connections)
	for range connections {
		idle <- work.Must(net.Dial("tcp", address))
	}
	return func(i int) {
		conn, message := <-idle, []byte{byte(i)}
		work.Must(conn.Write(message))
		work.Must(conn.Read(message))
		idle <- conn
	}
}

func grpcClient(address string) func(int) {
	conn := work.Must(grpc.NewClient("passthrough:///"+address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	return func(i int) {
		work.Must(grpc_health_v1.NewHealthClient(conn).Check(context.Background(), &grpc_health_v1.HealthCheckRequest{Service: strconv.Itoa(i)}))
	}
}
