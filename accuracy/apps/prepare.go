//go:build linux

package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// etcdLoad needs etcd's client, so it is built inside etcd's checkout.
//
//go:embed testdata/etcdload/main.go
var etcdLoad []byte

func inWork(names ...string) string { return filepath.Join(append([]string{*workDir}, names...)...) }

func (a application) dir() string { return inWork(a.folder) }

// command runs a program in a folder, and returns its standard output.
func command(dir, name string, args ...string) ([]byte, error) {
	cmd := exec.Command(name, args...)
	cmd.Dir = dir
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s%s", name, strings.Join(args, " "), err, out, &complaint)
	}
	return out, nil
}

// buildTools builds schedtax and the load generator, and writes the inputs.
func buildTools() error {
	if *schedtax == "" {
		*schedtax = inWork("bin", "schedtax")
		if _, err := command("..", "go", "build", "-o", *schedtax, "./cmd/schedtax"); err != nil {
			return err
		}
	}
	if _, err := command(".", "go", "build", "-o", inWork("bin", "load"), "./apps/load"); err != nil {
		return err
	}
	if err := os.Setenv("PATH", inWork("bin")+string(os.PathListSeparator)+os.Getenv("PATH")); err != nil {
		return err
	}
	return writeInputs(inWork("in"))
}

// checkOut makes a copy of the module that can be patched, unless there is one.
func (a application) checkOut() error {
	if _, err := os.Stat(filepath.Join(a.dir(), ".git")); err == nil {
		return nil
	}
	out, err := command(*workDir, "go", "mod", "download", "-json", a.module)
	if err != nil {
		return err
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return err
	}
	if err := os.CopyFS(a.dir(), os.DirFS(downloaded.Dir)); err != nil {
		return err
	}
	if err := a.adapt(); err != nil {
		return err
	}
	if _, err := command(a.dir(), "go", "list", "-mod=mod", "-deps", a.main); err != nil {
		return err
	}
	_, err = command(a.dir(), "git", "init", "--quiet")
	return err
}

// adapt changes what keeps an application from building alone, or quickly.
func (a application) adapt() error {
	switch a {
	case coredns:
		imports := "package plugin\n\n"
		for plugin := range strings.FieldsSeq("bind errors metrics pprof cache loadbalance file") {
			imports += fmt.Sprintf("import _ %q\n", "github.com/coredns/coredns/plugin/"+plugin)
		}
		return os.WriteFile(filepath.Join(a.dir(), "core", "plugin", "zplugin.go"), []byte(imports), 0o644)
	case etcd:
		// Its go.mod points at sibling folders of its repository, which the module does not hold.
		for module := range strings.FieldsSeq("api client/pkg client pkg") {
			if _, err := command(a.dir(), "go", "mod", "edit", "-dropreplace", "go.etcd.io/etcd/"+module+"/v3"); err != nil {
				return err
			}
		}
		source := inWork("etcdload.go")
		if err := os.WriteFile(source, etcdLoad, 0o644); err != nil {
			return err
		}
		_, err := command(a.dir(), "go", "build", "-mod=mod", "-o", inWork("bin", "etcdload"), source)
		return err
	}
	return nil
}

// build compiles the checkout as it stands, and returns the binary's path.
func (a application) build(variant string) (string, error) {
	binary := inWork("bin", variant, a.folder)
	_, err := command(a.dir(), "go", "build", "-o", binary, a.main)
	return binary, err
}
