package main

import (
	"context"
	"fmt"
	"runtime"

	"github.com/schedtax/schedtax/examples/internal/timing"
)

func init() { systems["echo"] = measureEcho }

const (
	echoMaxThreads = 9000   // the variants with a thread per connection refuse more
	echoMaxPorts   = 28_000 // what Linux gives one client address by default
)

type echoLoad struct{ connections, inFlight int }

func echoLoads(quick bool) (loads []echoLoad, requests int) {
	if quick {
		return []echoLoad{{10, 10}, {100, 10}}, 2000
	}
	fit := min(echoMaxPorts, openFileLimit()-100)
	loads = []echoLoad{{10, 10}, {1000, 10}, {1000, 1000}, {min(fit, echoMaxThreads), 10}}
	if fit > echoMaxThreads {
		loads = append(loads, echoLoad{fit, 10})
	}
	return loads, 30_000
}

func measureEcho(ctx context.Context, l *lab) error {
	program, err := l.build(ctx, "echo")
	if err != nil {
		return err
	}
	loads, requests := echoLoads(l.quick)
	var trials []trial
	var rows [][]string
	for _, load := range loads {
		for _, name := range []string{"naive", "blocking", "eventloop", "lean"} {
			threaded := name == "naive" || name == "blocking"
			if threaded && load.connections > echoMaxThreads || name == "blocking" && runtime.GOOS == "windows" {
				continue
			}
			connections, inFlight := fmt.Sprint(load.connections), fmt.Sprint(load.inFlight)
			trials = append(trials, trial{
				name:    fmt.Sprintf("%s, %s of %s connections busy", name, inFlight, connections),
				command: []string{program, "-variant", name, "-connections", connections, "-inflight", inFlight, "-requests", fmt.Sprint(requests)},
			})
			rows = append(rows, []string{connections, inFlight, name})
		}
	}
	outcomes, err := l.interleave(ctx, trials)
	if err != nil {
		return err
	}
	for i, o := range outcomes {
		cpu := o.sorted("request_cpu_us")
		memory := "unknown"
		if _, known := o.runs[0]["idle_kib"]; known {
			memory = fmt.Sprintf("%.1f KiB", o.median("idle_kib"))
		}
		rows[i] = append(rows[i],
			fmt.Sprintf("%.1f µs (%.1f-%.1f)", o.median("request_cpu_us"), cpu[0], cpu[len(cpu)-1]),
			fmt.Sprintf("%.0f", float64(requests)/o.median(timing.Wall)),
			fmt.Sprintf("%.2f ms", o.median("p99_us")/1000),
			memory)
	}
	l.table(fmt.Sprintf("echo: %d requests", requests),
		[]string{"Connections", "In flight", "Variant", "CPU per request (range)", "Requests/s", "p99", "Memory per idle connection"}, rows)
	return nil
}
