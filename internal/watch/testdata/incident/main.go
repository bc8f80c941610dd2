// Command incident is calm, wastes CPU on a channel for a while, and is calm again until its standard input ends.
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	_ "net/http/pprof"
	"os"
	"time"
)

var (
	calm  = flag.Duration("calm", time.Hour, "how long to be calm at first")
	waste = flag.Duration("waste", 0, "how long to waste CPU")
	pause = flag.Duration("pause", 0, "how long to rest after each 10,000 items, which makes the waste smaller")
	pprof = flag.Bool("pprof", false, "serve pprof on loopback, and print the address")
)

var sum uint64

// work computes for about a millisecond, 50 times a second.
func work(length time.Duration) {
	for start := time.Now(); time.Since(start) < length; time.Sleep(20 * time.Millisecond) {
		for i := range uint64(500_000) {
			sum = sum*31 + i ^ sum>>7
		}
	}
}

func chatter(length time.Duration) {
	items := make(chan uint64)
	defer close(items)
	go func() {
		for range items { // CULPRIT
		}
	}()
	for start := time.Now(); time.Since(start) < length; time.Sleep(*pause) {
		for i := range uint64(10_000) {
			items <- i // CULPRIT
		}
	}
}

func main() {
	flag.Parse()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()
	if *pprof {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(listener.Addr())
		go func() { log.Fatal(http.Serve(listener, nil)) }()
	}
	work(*calm)
	fmt.Println("wasting")
	chatter(*waste)
	fmt.Println("calm")
	work(24 * time.Hour)
}
