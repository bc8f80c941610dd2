package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"

	"github.com/schedtax/schedtax/examples/internal/child"
	"github.com/schedtax/schedtax/examples/internal/timing"
)

// benchmark serves on loopback for as long as the load takes.
func benchmark(ctx context.Context, serve server, l load, stdout, stderr io.Writer) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	ready, stopped := make(chan string, 1), make(chan error, 1)
	go func() { stopped <- serve(serving, "127.0.0.1:0", func(address string) { ready <- address }) }()
	select {
	case err := <-stopped:
		return err
	case l.Address = <-ready:
	}
	err := applyLoad(ctx, l, stdout, stderr)
	stop()
	return errors.Join(err, <-stopped)
}

func applyLoad(ctx context.Context, l load, stdout, stderr io.Writer) error {
	generator, err := child.Start()
	if err != nil {
		return err
	}
	defer generator.Close()

	var result loadResult
	figures := timing.Figures{}
	before, known := residentKiB()
	if err := generator.Call(ctx, l, &result); err != nil { // connects
		return err
	}
	if after, _ := residentKiB(); known {
		figures["idle_kib"] = (after - before) / float64(l.Connections)
	}

	watch := timing.Start()
	if err := generator.Call(ctx, l, &result); err != nil { // sends
		return err
	}
	_, cpu := watch.Elapsed()
	figures["request_cpu_us"] = 1e6 * cpu.Seconds() / float64(l.Requests)
	figures["p50_us"] = 1e6 * result.P50.Seconds()
	figures["p99_us"] = 1e6 * result.P99.Seconds()
	watch.Report(stderr, figures)
	fmt.Fprintf(stdout, "%d replies, all correct, checksum %08x\n", l.Requests, result.Checksum)
	return nil
}

// residentKiB returns the process's private resident memory after a collection.
// It leaves out what the kernel holds: sockets, and a stack for each thread.
// Only Linux says.
func residentKiB() (kib float64, known bool) {
	debug.FreeOSMemory()
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return 0, false
	}
	var size, resident, shared int
	_, err = fmt.Sscan(string(statm), &size, &resident, &shared)
	return float64((resident-shared)*os.Getpagesize()) / 1024, err == nil
}
