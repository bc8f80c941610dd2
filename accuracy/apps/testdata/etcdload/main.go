// Command etcdload sends one put for every three linearizable gets to etcd on loopback, beside ten watchers.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	etcd "go.etcd.io/etcd/client/v3"
)

func check(_ any, err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	requests := flag.Int("n", 1000, "how many requests to send")
	workers := flag.Int("c", 32, "how many to have in progress")
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	var clients []*etcd.Client
	for range 4 {
		client, err := etcd.New(etcd.Config{Endpoints: []string{"127.0.0.1:12379"}})
		check(client, err)
		check(client.Put(ctx, "ready", ""))
		clients = append(clients, client)
	}
	for i := range 10 {
		go func() {
			for range clients[i%len(clients)].Watch(ctx, fmt.Sprintf("/k/%d/", i), etcd.WithPrefix()) {
			}
		}()
	}
	value := strings.Repeat("v", 256)
	took := make([]time.Duration, *requests)
	var running sync.WaitGroup
	for worker := range *workers {
		running.Go(func() {
			client := clients[worker%len(clients)]
			for i := worker; i < *requests; i += *workers {
				key := fmt.Sprintf("/k/%d/%d", i/7%10, i/3%100)
				sent := time.Now()
				if (i / *workers + worker)%4 == 0 {
					check(client.Put(ctx, key, value))
				} else {
					check(client.Get(ctx, key))
				}
				took[i] = time.Since(sent)
			}
		})
	}
	running.Wait()
	slices.Sort(took)
	fmt.Printf("%d answers, p99=%v\n", len(took), took[len(took)*99/100])
}
