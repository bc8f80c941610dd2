package profiles

import (
	"io"
	"maps"
)

// CopyWithoutLabels copies a profile, less its comments and the labels that the program set.
func CopyWithoutLabels(w io.Writer, r io.Reader) error {
	const objectSizeLabel = "bytes" // the runtime puts it on a heap profile's samples
	p, _, err := Parse(r)
	if err != nil {
		return err
	}
	p.Comments = nil
	p.DocURL = ""
	for _, s := range p.Sample {
		maps.DeleteFunc(s.Label, func(key string, _ []string) bool { return key != creatorLabel })
		maps.DeleteFunc(s.NumLabel, func(key string, _ []int64) bool { return key != objectSizeLabel })
	}
	return p.Write(w)
}
