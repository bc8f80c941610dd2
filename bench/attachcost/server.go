package main

import (
	"bufio"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

//go:embed serve.go.txt
var serveSource []byte

// A server is the measured program, running in a loop.
type server struct {
	cmd           *exec.Cmd
	address, temp string
}

func startServer(dir, function string) (*server, error) {
	temp, err := os.MkdirTemp("", "attachcost")
	if err != nil {
		return nil, err
	}
	s := &server{temp: temp, cmd: exec.Command(filepath.Join(temp, "server"))}
	if err = s.build(dir, function); err == nil {
		err = s.start()
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// build adds the serving file and the count by overlay, so that dir is not written.
func (s *server) build(dir, function string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	counted, err := countCalls(filepath.Join(dir, "main.go"), function)
	if err != nil {
		return err
	}
	files := map[string]string{}
	for name, content := range map[string][]byte{"main.go": counted, "zz_serve.go": serveSource} {
		files[filepath.Join(dir, name)] = filepath.Join(s.temp, name)
		if err := os.WriteFile(filepath.Join(s.temp, name), content, 0o600); err != nil {
			return err
		}
	}
	overlay := filepath.Join(s.temp, "overlay.json")
	replace, err := json.Marshal(map[string]any{"Replace": files})
	if err := errors.Join(err, os.WriteFile(overlay, replace, 0o600)); err != nil {
		return err
	}
	if out, err := exec.Command(*goTool, "build", "-C", dir, "-overlay", overlay, "-o", s.cmd.Path, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// countCalls returns a file in which function counts its calls. No line moves.
func countCalls(path, function string) ([]byte, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	at := regexp.MustCompile(`(?m)^func ` + regexp.QuoteMeta(function) + `\(.*\{$`).FindIndex(source)
	if at == nil {
		return nil, fmt.Errorf("%s has no function %q; name one that does a unit of work, as FOLDER:FUNCTION", path, function)
	}
	return slices.Insert(source, at[1], []byte(" attachcostCalls.Add(1)")...), nil
}

func (s *server) start() error {
	s.cmd.Stderr = os.Stderr
	stdout, err := s.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := s.cmd.Start(); err != nil {
		return err
	}
	line, err := bufio.NewReader(stdout).ReadString('\n')
	s.address = strings.TrimSpace(line)
	go func() { _, _ = io.Copy(io.Discard, stdout) }()
	return err
}

func (s *server) stop() {
	if s.cmd.Process != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	}
	os.RemoveAll(s.temp)
}

// A reading is nanoseconds of CPU, and calls of the counted function.
type reading struct{ cpu, calls float64 }

func (r reading) since(earlier reading) reading {
	return reading{r.cpu - earlier.cpu, r.calls - earlier.calls}
}

// meters holds what the server has done while no pprof request was open, and while one was.
type meters struct{ quiet, observed reading }

func (m meters) total() reading {
	return reading{m.quiet.cpu + m.observed.cpu, m.quiet.calls + m.observed.calls}
}

func (s *server) meters() (m meters, err error) {
	response, err := http.Get("http://" + s.address + "/meters")
	if err != nil {
		return m, err
	}
	defer response.Body.Close()
	_, err = fmt.Fscan(response.Body, &m.quiet.cpu, &m.quiet.calls, &m.observed.cpu, &m.observed.calls)
	return m, err
}
