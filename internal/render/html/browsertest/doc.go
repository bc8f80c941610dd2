// Package browsertest drives the HTML report and the watcher's pages in headless
// Chromium. It is a module of its own, to keep the driver out of schedtax's dependencies.
//
// To look at the pages of some captures, wide and narrow and in both themes, run:
//
//	go test -run RealCaptures -captures a.schedtax,b.schedtax -screenshots FOLDER
package browsertest
