//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// writeInputs makes the applications' files. They are the same every time.
func writeInputs(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	corefile := func(w io.Writer, _ *rand.Rand) {
		fmt.Fprintf(w, "example.test:15353 {\n bind 127.0.0.1\n errors\n prometheus 127.0.0.1:19153\n cache 30\n loadbalance\n file %s\n}\n",
			filepath.Join(dir, "zone"))
	}
	for name, write := range map[string]func(io.Writer, *rand.Rand){
		"Corefile": corefile, "zone": writeZone, "events.jsonl": writeEventLines, "events.json": writeEventList,
		"access.log": writeAccessLog, "script.sh": writeScript,
	} {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			continue
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		buffer := bufio.NewWriter(file)
		write(buffer, rand.New(rand.NewPCG(1, 2)))
		if err := errors.Join(buffer.Flush(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func writeZone(w io.Writer, _ *rand.Rand) {
	fmt.Fprint(w, "$ORIGIN example.test.\n@ 3600 IN SOA ns admin 1 7200 3600 1209600 3600\n@ 3600 IN NS ns\nns 3600 IN A 127.0.0.1\n")
	for host := range 2000 {
		fmt.Fprintf(w, "h%d 3600 IN A 127.1.%d.%d\n", host, host/256, host%256)
	}
}

func status(random *rand.Rand) int {
	return []int{200, 200, 200, 200, 200, 301, 404, 503}[random.IntN(8)]
}

func event(id int, random *rand.Rand) string {
	const format = `{"id":%d,"path":"/items/%d","status":%d,"seconds":%.3f,` +
		`"user":{"name":"user%d","admin":false},"tags":["web","eu-%d"]}`
	return fmt.Sprintf(format, id, random.IntN(5000), status(random), random.Float64(), random.IntN(900), random.IntN(4))
}

func writeEventLines(w io.Writer, random *rand.Rand) {
	for id := range 150_000 {
		fmt.Fprintln(w, event(id, random))
	}
}

func writeEventList(w io.Writer, random *rand.Rand) {
	separator := "["
	for id := range 15_000 {
		fmt.Fprintln(w, separator, event(id, random))
		separator = ","
	}
	fmt.Fprintln(w, "]")
}

func writeAccessLog(w io.Writer, random *rand.Rand) {
	for second := range 1_000_000 {
		fmt.Fprintf(w, "10.0.%d.%d - - [04/May/2026:%02d:%02d:%02d +0000] \"GET /items/%d HTTP/1.1\" %d %d\n",
			random.IntN(256), random.IntN(256), second/3600%24, second/60%60, second%60,
			random.IntN(5000), status(random), random.IntN(50_000))
	}
}

func writeScript(w io.Writer, random *rand.Rand) {
	const function = `# Step %[1]d copies what has changed.
step_%[1]d(){
  local from="${1:-/srv/%[2]d}" count=0
  for file in "$from"/*.txt;do
    if [ -f "$file" ]&&grep -q "key%[2]d" "$file";then cp "$file" "$(dirname "$2")/"||return 1; count=$((count+1));fi
  done
  case $count in 0) echo none>&2;; *) printf '%%s\n' "$count"|tee -a log;; esac
}
`
	for step := range 25_000 {
		fmt.Fprintf(w, function, step, random.IntN(1000))
	}
}
