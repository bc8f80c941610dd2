package examples

import (
	"bytes"
	"compress/gzip"
	"runtime/debug"
	"strings"
)

func countFields(lines []string) (fields int) {
	for _, line := range lines {
		fields += len(strings.Split(line, ",")) // garbage, and nothing is kept
	}
	return fields
}

func countFieldsWithRoom(lines []string) int {
	previous := debug.SetGCPercent(400) // the same as GOGC=400
	defer debug.SetGCPercent(previous)
	return countFields(lines)
}

func zipEachAnew(parts [][]int) (size int, err error) {
	for _, part := range parts {
		var out bytes.Buffer
		zip := gzip.NewWriter(&out) // about a megabyte of tables
		if err := writeAndClose(zip, part); err != nil {
			return 0, err
		}
		size += out.Len()
	}
	return size, nil
}

func zipWithOneWriter(parts [][]int) (size int, err error) {
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	for _, part := range parts {
		out.Reset()
		zip.Reset(&out)
		if err := writeAndClose(zip, part); err != nil {
			return 0, err
		}
		size += out.Len()
	}
	return size, nil
}

func writeAndClose(zip *gzip.Writer, part []int) error {
	if _, err := zip.Write(make([]byte, len(part))); err != nil {
		return err
	}
	return zip.Close()
}

type record struct{ score int }

func indexByPointer(items []int) int {
	index := map[int]*record{}
	for i, item := range items {
		index[i] = &record{score: score(item)} // one more object to follow
	}
	return index[len(items)-1].score
}

func indexByValue(items []int) int {
	index := make(map[int]record, len(items)) // no pointers inside
	for i, item := range items {
		index[i] = record{score: score(item)}
	}
	return index[len(items)-1].score
}

// cPut and cPutAll stand for C functions, so that this package needs no C compiler.
func cPut(item int) int { return score(item) }

func cPutAll(items []int) (total int) {
	for _, item := range items {
		total += score(item)
	}
	return total
}

func putOneByOne(items []int) (total int) {
	for _, item := range items {
		total += cPut(item) // C.put: one crossing for each item
	}
	return total
}

func putAllAtOnce(items []int) int {
	return cPutAll(items) // C.put_all: the loop is in C
}
