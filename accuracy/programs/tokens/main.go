// Command tokens parses small documents on every core. It keeps almost nothing, so the collector runs all the time.
package main

import (
	"encoding/json"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/schedtax/schedtax/accuracy/internal/work"
)

const documents = 150_000

// table is what each collection has to mark again.
var table = map[string]*int{}

func main() {
	work.Main("set GOGC to 800", func(fixed bool) uint64 {
		if fixed {
			debug.SetGCPercent(800)
		}
		for i := range 20_000 {
			table[strconv.Itoa(i)] = new(int)
		}
		return work.Load(runtime.GOMAXPROCS(0), documents, func(_ int, i uint64) uint64 {
			text := strings.Repeat(strconv.FormatUint(i, 10)+" ", 60)
			words := strings.Fields(text)
			encoded := work.Must(json.Marshal(words[:8]))
			shouted := strings.ToUpper(text + "end")
			return uint64(len(encoded) + len(strings.Split(shouted, " ")) + len([]rune(text)))
		})
	})
}
