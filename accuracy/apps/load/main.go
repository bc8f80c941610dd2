// Command load sends a fixed number of requests to one of the benchmark's servers, on loopback, and checks each answer.
//
//	load [-n REQUESTS] [-c CONNECTIONS] [-rate PER_SECOND] dns|http|nats|nsq-idle
package main

import (
	"flag"
	"fmt"
	"log"
	"slices"
	"sync"
	"time"
)

var (
	requests    = flag.Int("n", 1000, "how many requests to send; for nsq-idle, how many seconds to wait")
	connections = flag.Int("c", 8, "how many connections to use")
	rate        = flag.Int("rate", 0, "requests a second, or 0 for as many as are answered")
)

// A client sends one request and checks its answer.
type client func(request int)

func main() {
	flag.Parse()
	time.AfterFunc(2*time.Minute, func() { log.Fatal("the load took too long") })
	switch flag.Arg(0) {
	case "dns":
		drive(dialDNS)
	case "http":
		drive(dialHTTP)
	case "nats":
		drive(dialNATS)
	case "nsq-idle":
		idleConsumers()
	default:
		log.Fatal("name a protocol: dns, http, nats or nsq-idle")
	}
}

// drive shares the requests among the connections, and prints their latency.
func drive(dial func(connection int) client) {
	took := make([]time.Duration, *requests)
	var running sync.WaitGroup
	start := time.Now()
	for connection := range *connections {
		send := dial(connection)
		running.Go(func() {
			for i := connection; i < *requests; i += *connections {
				if *rate > 0 {
					time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(*rate))))
				}
				sent := time.Now()
				send(i)
				took[i] = time.Since(sent)
			}
		})
	}
	running.Wait()
	slices.Sort(took)
	fmt.Printf("%d answers, p99=%v\n", len(took), took[len(took)*99/100])
}
