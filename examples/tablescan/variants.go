package main

import (
	"fmt"

	"github.com/schedtax/schedtax/examples/internal/variant"
)

// csvVariant differs from lean only in the format of the file that it scans.
const csvVariant = "csv"

func variants() []variant.Variant[scanFunc] {
	var all []variant.Variant[scanFunc]
	add := func(name, summary string, scan scanFunc) {
		all = append(all, variant.Variant[scanFunc]{Name: name, Summary: summary, Run: scan})
	}
	add("lean", "a direct call for each record", scanDirect)
	add("naive", "a producer goroutine, an unbuffered channel and a select on done", scanDoneSelect(0))
	add(csvVariant, "a direct call, on the table as CSV", scanDirect)
	add("ctx-producer", "unbuffered, with a select on a context at the producer", scanContextAtProducer)
	add("ctx-consumer", "unbuffered, with a select on a context at the consumer", scanContextAtConsumer)
	add("buffer-1", "naive with a buffer of 1", scanDoneSelect(1))
	add("buffer-1000", "naive with a buffer of 1000", scanDoneSelect(1000))
	add("noselect", "unbuffered, with no select", scanNoSelect(0))
	add("noselect-1000", "a buffer of 1000, with no select", scanNoSelect(1000))
	add("queue", "a producer goroutine and the queue package", scanQueue)
	for size := 1; size <= 100_000; size *= 10 {
		add(fmt.Sprint("batch-", size), fmt.Sprintf("slices of %d over an unbuffered channel", size), scanBatches(size))
	}
	return all
}
