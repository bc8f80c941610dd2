package input

import "regexp"

var address = regexp.MustCompile(`://|:[^/\\]*@|^[\w.\[\]:-]*:\d+($|[/?])`)

// IsAddress reports whether a name that is no file's is a service's. It may
// hold a password or a token, so no message should repeat it.
func IsAddress(name string) bool { return address.MatchString(name) }
