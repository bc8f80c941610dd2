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
	"strconv"
	"strings"
)

//go:embed serve.go.txt
var serveSource []byte

// A server is the measured program, waiting to be told to run.
type server struct {
	cmd           *exec.Cmd
	address, temp string
}

func startServer(dir string) (*server, error) {
	temp, err := os.MkdirTemp("", "attachcost")
	if err != nil {
		return nil, err
	}
	s := &server{temp: temp, cmd: exec.Command(filepath.Join(temp, "server"))}
	if err = s.build(dir); err == nil {
		err = s.start()
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

// build adds the serving file by overlay, so that dir is not written.
func (s *server) build(dir string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	source, overlay := filepath.Join(s.temp, "serve.go"), filepath.Join(s.temp, "overlay.json")
	replace, err := json.Marshal(map[string]any{"Replace": map[string]string{filepath.Join(dir, "zz_serve.go"): source}})
	if err := errors.Join(err, os.WriteFile(source, serveSource, 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return err
	}
	if out, err := exec.Command(*goTool, "build", "-C", dir, "-overlay", overlay, "-o", s.cmd.Path, ".").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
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

func (s *server) get(path string) (string, error) {
	response, err := http.Get("http://" + s.address + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// cpu returns the nanoseconds of CPU that the server has used.
func (s *server) cpu() (float64, error) {
	body, err := s.get("/cpu")
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(body, 64)
}
