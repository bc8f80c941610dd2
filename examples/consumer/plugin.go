package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// A plugin runs its task on each message and logs "partition offset result".
// Delivery is at least once: after a crash, a partition and offset may repeat.
type plugin struct {
	name string
	do   task
	file *os.File // nil when results are only counted

	mu       sync.Mutex
	log      *bufio.Writer
	line     []byte
	handled  int
	checksum uint32 // of the lines, in any order
}

// openPlugins starts every plugin, with its log in dir unless that is empty.
func openPlugins(dir string) ([]*plugin, error) {
	var plugins []*plugin
	for _, task := range tasks {
		p := &plugin{name: task.name, do: task.do, log: bufio.NewWriterSize(io.Discard, 64<<10)}
		if dir != "" {
			file, err := openLog(dir, task.name+".log")
			if err != nil {
				return nil, errors.Join(fmt.Errorf("-out: %w", err), closePlugins(plugins))
			}
			p.file = file
			p.log.Reset(file)
		}
		plugins = append(plugins, p)
	}
	return plugins, nil
}

func closePlugins(plugins []*plugin) (err error) {
	for _, p := range plugins {
		if p.file != nil {
			err = errors.Join(err, p.file.Close())
		}
	}
	return err
}

// openLog opens a log to add to it. It drops a last line that a crash cut
// short: that message was not committed, so it will come again.
func openLog(dir, name string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, name), os.O_RDWR|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	end, err := endOfLastLine(file)
	if err == nil {
		err = file.Truncate(end)
	}
	if err == nil {
		_, err = file.Seek(end, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func endOfLastLine(file *os.File) (int64, error) {
	end, err := file.Seek(0, io.SeekEnd)
	for err == nil && end > 0 {
		block := make([]byte, min(end, 4096))
		end -= int64(len(block))
		_, err = file.ReadAt(block, end)
		if newline := bytes.LastIndexByte(block, '\n'); newline >= 0 {
			return end + int64(newline) + 1, err
		}
	}
	return end, err
}

// handle does the work for some messages. The results are safe only after a sync.
func (p *plugin) handle(records ...*kgo.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, record := range records {
		line := strconv.AppendInt(p.line[:0], int64(record.Partition), 10)
		line = strconv.AppendInt(append(line, ' '), record.Offset, 10)
		p.line = append(p.do(append(line, ' '), record.Value), '\n')
		if _, err := p.log.Write(p.line); err != nil {
			return fmt.Errorf("plugin %s: %w", p.name, err)
		}
		p.handled++
		p.checksum += crc32.ChecksumIEEE(p.line)
	}
	return nil
}

// sync puts every result so far on disk.
func (p *plugin) sync() error {
	p.mu.Lock()
	err := p.log.Flush()
	p.mu.Unlock()
	if err == nil && p.file != nil {
		err = p.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("plugin %s: %w", p.name, err)
	}
	return nil
}
