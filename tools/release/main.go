// Command release builds the release archives. Run it from the repository's root:
//
//	go run ./tools/release v0.1.0
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const (
	command         = "./cmd/schedtax"
	versionVariable = "github.com/schedtax/schedtax/internal/cli.version"
	allTargets      = "linux/amd64,linux/arm64,darwin/amd64,darwin/arm64,windows/amd64,windows/arm64"
)

func main() {
	log.SetFlags(0)
	out := flag.String("out", "dist", "the `folder` for the archives")
	targets := flag.String("targets", allTargets, "the systems to build for")
	flag.Parse()
	if flag.NArg() != 1 || !semver.IsValid(flag.Arg(0)) {
		log.Print("usage: go run ./tools/release [flags] VERSION, such as v0.1.0")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := release(flag.Arg(0), strings.Split(*targets, ","), *out); err != nil {
		log.Fatal(err)
	}
}

func release(version string, targets []string, out string) error {
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, pair := range targets {
		var t target
		t.os, t.arch, _ = strings.Cut(pair, "/")
		name, archive, err := t.pack(version)
		if err != nil {
			return fmt.Errorf("%s: %w", pair, err)
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o666); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o666)
}

type target struct{ os, arch string }

func (t target) pack(version string) (name string, archive []byte, err error) {
	binary, err := t.build(version)
	if err != nil {
		return "", nil, err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return "", nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	write, ending, exe := writeTarGz, ".tar.gz", ""
	if t.os == "windows" {
		write = writeZip
		ending = ".zip"
		exe = ".exe"
	}
	folder := fmt.Sprintf("schedtax_%s_%s_%s", version, t.os, t.arch)
	var packed bytes.Buffer
	err = write(&packed, []file{
		{folder + "/schedtax" + exe, 0o755, binary},
		{folder + "/LICENSE", 0o644, license},
		{folder + "/THIRD_PARTY_LICENSES", 0o644, notices},
	})
	return folder + ending, packed.Bytes(), err
}

func (t target) build(version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, "schedtax")
	if _, err := t.goOutput("build", "-trimpath", "-ldflags=-s -w -X "+versionVariable+"="+version, "-o", binary, command); err != nil {
		return nil, err
	}
	return os.ReadFile(binary)
}

// notices joins the licences of the modules in the binary, which ask for that.
func (t target) notices() ([]byte, error) {
	listed, err := t.goOutput("list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}", command)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(listed))) {
		module, dir, _ := strings.Cut(strings.TrimSpace(line), " ")
		license, err := os.ReadFile(filepath.Join(dir, "LICENSE"))
		if os.IsNotExist(err) {
			license, err = os.ReadFile(filepath.Join(dir, "LICENSE.txt"))
		}
		if err != nil {
			return nil, fmt.Errorf("the licence of %s: %w", module, err)
		}
		fmt.Fprintf(&text, "==== %s\n\n%s\n", module, license)
	}
	return text.Bytes(), nil
}

func (t target) goOutput(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return string(out), nil
}
