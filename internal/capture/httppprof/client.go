package httppprof

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/schedtax/schedtax/internal/capture"
	"github.com/schedtax/schedtax/internal/capture/scratch"
)

// An endpoint is one handler of net/http/pprof.
type endpoint struct {
	path, noun string
	// magic starts every good answer.
	magic string
}

const gzipMagic = "\x1f\x8b"

var endpoints = map[capture.Kind]endpoint{
	capture.CPUProfile:       {"/profile", "CPU profile", gzipMagic},
	capture.Trace:            {"/trace", "trace", "go 1."},
	capture.HeapProfile:      {"/heap", "heap profile", gzipMagic},
	capture.GoroutineProfile: {"/goroutine", "goroutine profile", gzipMagic},
	capture.Creators:         {"/goroutine", "goroutine dump", "goroutine "},
}

// A client downloads one target's windows into a file.
type client struct {
	target  Target
	options *Options
	http    *http.Client
	store   *scratch.File
	// discarded counts the bytes that were downloaded and not stored.
	discarded int64
	// answered is whether any request has had a response.
	answered bool
	// hang is the first timeout since the server last answered, if any.
	hang *problem
}

// fetch downloads one window that lasts for length, or zero for a snapshot.
func (c *client) fetch(ctx context.Context, kind capture.Kind, length time.Duration) (capture.Data, *problem) {
	var likeliest *problem
	for _, root := range c.target.roots {
		data, p := c.download(ctx, root, endpoints[kind], length)
		switch {
		case p == nil:
			c.target.roots = []string{root}
			return data, nil
		case p.reach == hung:
			c.hang = cmp.Or(c.hang, p)
			return data, p
		case p.reach == fatal, p.reach == passing:
			return data, p
		// Servers refuse a path that they do not know in many ways, so the next is tried.
		case likeliest == nil, likeliest.reach != unauthorized && p.reach != missing:
			likeliest = p
		}
	}
	return capture.Data{}, likeliest
}

func (c *client) download(ctx context.Context, root string, e endpoint, length time.Duration) (capture.Data, *problem) {
	path := root + e.path
	timeout := length + c.patience()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	query := url.Values{}
	if length > 0 {
		query.Set("seconds", strconv.FormatFloat(length.Seconds(), 'f', -1, 64))
	} else if e == endpoints[capture.Creators] {
		query.Set("debug", "2")
	}
	response, err := c.get(ctx, path, query)
	if err != nil {
		return capture.Data{}, transportProblem(err, path, timeout)
	}
	defer response.Body.Close()
	c.answered = true
	c.hang = nil
	if response.StatusCode != http.StatusOK {
		return capture.Data{}, refusal(response, path)
	}
	body := bufio.NewReader(response.Body)
	head, err := body.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) || len(head) == 0 {
		return capture.Data{}, transportProblem(err, path, timeout)
	}
	if !bytes.HasPrefix(head, []byte(e.magic)) {
		return capture.Data{}, wrongContent(path, head)
	}
	// No answer, however endless, may take the room that the other kinds need.
	start, room := c.store.Size(), c.room()/4
	if e == endpoints[capture.Trace] {
		room *= 3
	}
	size, err := io.Copy(c.store, io.LimitReader(body, room))
	switch {
	case errors.Is(err, scratch.ErrNoRoom):
		return capture.Data{}, problemf(fatal, "%v", err)
	case err != nil:
		return capture.Data{}, transportProblem(err, path, timeout)
	case size == room:
		return capture.Data{}, problemf(missing, "%s does not fit in the cap of %d MB; raise --max-mb", path,
			c.options.MaxBytes/MB)
	}
	return c.store.Since(start), nil
}

// patience is short after a hang, so that a server that hangs on everything fails soon.
func (c *client) patience() time.Duration {
	if c.hang != nil {
		return c.options.shortPatience()
	}
	return c.options.patience()
}

// room returns the bytes that may still be downloaded.
func (c *client) room() int64 { return c.options.MaxBytes - c.store.Size() - c.discarded }

func (c *client) get(ctx context.Context, path string, query url.Values) (*http.Response, error) {
	address := c.target.origin
	maps.Copy(query, c.target.query)
	address.Path = path
	address.RawQuery = query.Encode()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "schedtax")
	c.options.Access.authorize(request, c.target)
	return c.http.Do(request)
}
