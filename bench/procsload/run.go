//go:build linux

package main

import (
	"bytes"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"time"
	"unsafe"
)

// warmUp is the start of the light load, which is not measured.
const warmUp = 1500 * time.Millisecond

func runOnce(binary, env, temp string) (figures, error) {
	data, err := os.MkdirTemp(temp, "data")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(data)
	var args []string
	for _, arg := range flag.Args() {
		args = append(args, strings.ReplaceAll(arg, "{}", data))
	}
	var output bytes.Buffer
	program := exec.Command(binary, args...)
	program.Dir = *dir
	program.Env = append(os.Environ(), env)
	program.Stdout = &output
	program.Stderr = &output
	if err := program.Start(); err != nil {
		return nil, err
	}
	run := figures{}
	if *light == "" {
		err := program.Wait()
		run["p99, ms"] = p99(output.Bytes())
		run["CPU, s"] = (program.ProcessState.UserTime() + program.ProcessState.SystemTime()).Seconds()
		run.addChanges(output.String(), time.Now())
		return run, err
	}
	burst, err := run.serve(program.Process.Pid)
	_ = program.Process.Kill()
	_ = program.Wait()
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, &output)
	}
	run.addChanges(output.String(), burst)
	return run, nil
}

// serve puts a server under both loads, and returns when the full one was started.
func (f figures) serve(pid int) (burst time.Time, err error) {
	if err := awaitServer(); err != nil {
		return burst, err
	}
	var output bytes.Buffer
	load := exec.Command("sh", "-c", *light)
	load.Stdout = &output
	if err := load.Start(); err != nil {
		return burst, err
	}
	time.Sleep(warmUp)
	began := time.Now()
	before := cpuOf(pid)
	if err := load.Wait(); err != nil {
		return burst, fmt.Errorf("the light load: %w", err)
	}
	f["light: CPUs"] = (cpuOf(pid) - before).Seconds() / time.Since(began).Seconds()
	f["light: p99, ms"] = p99(output.Bytes())

	burst = time.Now()
	printed, err := exec.Command("sh", "-c", *full).Output()
	f["full: seconds"] = time.Since(burst).Seconds()
	f["full: p99, ms"] = p99(printed)
	return burst, err
}

func awaitServer() (err error) {
	for range 600 {
		var conn net.Conn
		conn, err = net.Dial("tcp", *ready)
		if err == nil {
			return conn.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	return err
}

// cpuOf reads the clock that clock_getcpuclockid names, which is far finer than the ticks in /proc.
func cpuOf(pid int) time.Duration {
	var t syscall.Timespec
	_, _, _ = syscall.Syscall(syscall.SYS_CLOCK_GETTIME, uintptr(^pid<<3|2), uintptr(unsafe.Pointer(&t)), 0)
	return time.Duration(t.Nano())
}

var p99Pattern = regexp.MustCompile(`p99(?:_(ms))?=(\S+)`)

// p99 returns the figure in milliseconds, or zero if none was printed.
func p99(output []byte) float64 {
	match := p99Pattern.FindSubmatch(output)
	if match == nil {
		return 0
	}
	length, _ := time.ParseDuration(string(match[2]) + string(match[1]))
	return length.Seconds() * 1e3
}

// addChanges counts the changes before the burst, and times the first rise after it.
// That time includes the start of the load's own process.
func (f figures) addChanges(output string, burst time.Time) {
	const restored = "full: ms until Ps are back"
	for line := range strings.Lines(output) {
		var at int64
		var from, to int
		if _, err := fmt.Sscanf(line, "procs: %d %d %d", &at, &from, &to); err != nil {
			continue
		}
		since := time.Unix(0, at).Sub(burst)
		if *show {
			fmt.Printf("  at %s, %s", since.Round(time.Millisecond), line)
		}
		if since < 0 {
			f["changes"]++
		} else if to > from && f[restored] == 0 {
			f[restored] = since.Seconds() * 1e3
		}
	}
}
