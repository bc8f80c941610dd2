package main

import "github.com/rogpeppe/go-internal/testscript"

func stopWith(ts *testscript.TestScript, _ bool, _ []string) {
	ts.Fatalf("Windows has no signals; start the script with [!unix] skip")
}
