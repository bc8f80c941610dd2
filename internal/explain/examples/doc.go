// Package examples tests the code that the rules' pages quote: each cure must
// give the same result as its fault.
package examples
