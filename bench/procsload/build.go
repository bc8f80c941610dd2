//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// hook is added to package main. One binary serves every variant, so that they differ in nothing else.
const hook = `package main

import (
	"context"
	"fmt"
	"os"
	"time"

	zzprocs "%s/zzprocs"
)

func init() {
	if os.Getenv("FOLLOW") != "" {
		go zzprocs.Follow(context.Background(), zzprocs.Options{OnChange: func(c zzprocs.Change) {
			fmt.Fprintln(os.Stderr, "procs:", time.Now().UnixNano(), c.From, c.To, c.Reason)
		}})
	}
}
`

// build compiles the program with a copy of package procs, and returns the binary's path.
func build(temp string) (string, error) {
	root, err := filepath.Abs(*dir)
	if err != nil {
		return "", err
	}
	module, err := goCommand("list", "-m")
	if err != nil {
		return "", err
	}
	hookFile := filepath.Join(temp, "hook.go")
	if err := os.WriteFile(hookFile, fmt.Appendf(nil, hook, module), 0o600); err != nil {
		return "", err
	}
	replace := map[string]string{filepath.Join(root, *pkg, "zz_procs.go"): hookFile}
	files, _ := filepath.Glob(filepath.Join(*source, "*.go"))
	for _, file := range files {
		replace[filepath.Join(root, "zzprocs", filepath.Base(file))], _ = filepath.Abs(file)
	}
	overlay, _ := json.Marshal(map[string]any{"Replace": replace})
	overlayFile := filepath.Join(temp, "overlay.json")
	if err := os.WriteFile(overlayFile, overlay, 0o600); err != nil {
		return "", err
	}
	binary := filepath.Join(temp, "program")
	_, err = goCommand("build", "-ldflags=-s -w", "-overlay", overlayFile, "-o", binary, "./"+*pkg)
	return binary, err
}

func goCommand(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Dir = *dir
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
