package capture_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/schedtax/schedtax/internal/analyze"
	"github.com/schedtax/schedtax/internal/capture"
)

func read(file []byte) (*capture.Capture, error) {
	return capture.Read(bytes.NewReader(file), int64(len(file)))
}

// format1 returns a capture of a program that hands items over a channel.
// Files that people have saved must stay readable, so never make it again.
func format1(t *testing.T) ([]byte, *capture.Capture) {
	file, err := os.ReadFile("testdata/format1.schedtax")
	if err != nil {
		t.Fatal(err)
	}
	c, err := read(file)
	if err != nil {
		t.Fatal(err)
	}
	return file, c
}

func TestFormat1StillGivesItsFinding(t *testing.T) {
	_, c := format1(t)
	r, err := analyze.Analyze(t.Context(), c, analyze.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(r.Findings) != 1 || r.Findings[0].Rule != "chatty-channel" || r.Findings[0].File != "example.com/chat/main.go" || r.Trace == nil {
		t.Fatalf("got %+v", r)
	}
	if f := r.Findings[0]; !strings.Contains(c.Sources[f.File][f.Line], "items") {
		t.Errorf("line %d is not among the stored lines %v", f.Line, c.Sources)
	}
}

// Format 2 adds the recording, and format 3 holds segments in its place. These files too must never be made again.
func TestLaterFormatsStillGiveTheirFindings(t *testing.T) {
	for name, want := range map[string]string{
		"testdata/format2.schedtax": "timer-churn at programs/idle/main.go:40",
		"testdata/format3.schedtax": "frequent-gc",
	} {
		file, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		c, err := read(file)
		if err != nil {
			t.Fatal(err)
		}
		r, err := analyze.Analyze(t.Context(), c, analyze.Options{})
		if err != nil || !r.Profile.Recorded || len(r.Findings) != 1 || r.Findings[0].Name() != want {
			t.Errorf("%s gave %+v, %v", name, r, err)
		}
	}
}

// flatten returns all that a capture holds.
func flatten(t *testing.T, c *capture.Capture) []byte {
	var all bytes.Buffer
	err := json.NewEncoder(&all).Encode(c)
	for _, w := range c.Windows {
		in, openErr := w.Data.Open()
		if openErr != nil {
			t.Fatal(openErr)
		}
		_, copyErr := io.CopyN(&all, in, w.Data.Size)
		err = errors.Join(err, copyErr, in.Close())
	}
	if err != nil {
		t.Fatal(err)
	}
	return all.Bytes()
}

func TestRoundTrip(t *testing.T) {
	_, before := format1(t)
	var file bytes.Buffer
	if err := capture.Write(&file, before); err != nil {
		t.Fatal(err)
	}
	after, err := read(file.Bytes())
	if err != nil || !bytes.Equal(flatten(t, before), flatten(t, after)) {
		t.Errorf("the capture changed: %v", err)
	}
}

func TestBadFiles(t *testing.T) {
	whole, _ := format1(t)
	archive := func(name, text string) []byte {
		var file bytes.Buffer
		w := zip.NewWriter(&file)
		entry, _ := w.Create(name)
		_, _ = io.WriteString(entry, text)
		_ = w.Close()
		return file.Bytes()
	}
	for want, file := range map[string][]byte{
		"cut short":                whole[:len(whole)/2],
		"not a schedtax capture":   archive("photo.jpg", ""),
		"manifest is corrupt":      archive("schedtax.json", `{"format":1,`),
		"install a newer schedtax": archive("schedtax.json", `{"format":99,"program":"of another type"}`),
		"lacks windows/0000.cpu":   archive("schedtax.json", `{"format":1,"windows":[{"kind":"cpu"}]}`),
	} {
		if _, err := read(file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
