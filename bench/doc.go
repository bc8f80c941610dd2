// Package bench measures schedtax against its peers. It is a module of its own
// so that the peers stay out of the dependencies of programs that use schedtax.
package bench
