// Package jsonout writes results as JSON.
package jsonout

import (
	"encoding/json"
	"io"
)

// Write writes v, indented, with source text left as it is.
func Write(w io.Writer, v any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(v)
}
