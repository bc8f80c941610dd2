// Package browsertest drives the HTML report in headless Chromium. It is a
// module of its own, to keep the driver out of schedtax's dependencies.
package browsertest
