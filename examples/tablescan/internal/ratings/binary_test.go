package ratings

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

func collect(table Table) (records []Record, err error) {
	for r, err := range table {
		if err != nil {
			return records, err
		}
		records = append(records, r)
	}
	return records, nil
}

func tableOf(records []Record) Table {
	return func(yield func(Record, error) bool) {
		for _, r := range records {
			if !yield(r, nil) {
				return
			}
		}
	}
}

func encode(t testing.TB, write func(io.Writer, Table) error, table Table) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := write(&file, table); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func TestBothFormatsKeepEveryRecord(t *testing.T) {
	several, _ := collect(Generate(30_000))
	extremes := []Record{{}, {253402300799, math.MaxUint32, math.MaxUint32, maxRating}, {Rating: 1}, {Rating: 329}}
	for name, write := range map[string]func(io.Writer, Table) error{"binary": WriteBinary, "csv": WriteCSV} {
		for _, want := range [][]Record{nil, extremes, several} {
			got, err := collect(Read(bytes.NewReader(encode(t, write, tableOf(want)))))
			if err != nil || !slices.Equal(got, want) {
				t.Errorf("%s: %d records came back as %d, error %v", name, len(want), len(got), err)
			}
		}
	}
}

func TestVersion1FileStillReads(t *testing.T) {
	file, err := os.ReadFile("testdata/v1.bin")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := collect(Read(bytes.NewReader(file))); err != nil || !slices.Equal(got, sample) {
		t.Errorf("got %v, %v; want %v", got, err, sample)
	}
}

func TestEveryCutIsReportedWithItsPosition(t *testing.T) {
	file := encode(t, WriteBinary, Generate(50))
	for size := 1; size < len(file); size++ {
		records, err := collect(Read(bytes.NewReader(file[:size])))
		want := fmt.Sprintf("byte %d, after record %d: the file is cut short", size, len(records))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	file := encode(t, WriteBinary, tableOf(sample))
	for bit := range 8 * len(file) {
		damaged := slices.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		if _, err := collect(Read(bytes.NewReader(damaged))); err == nil {
			t.Errorf("no error with bit %d flipped", bit)
		}
	}
}

func TestBadBinaryFiles(t *testing.T) {
	withPayload := func(payload []byte) string {
		file := bytes.NewBufferString(magic + "\x01")
		if err := writeBlock(file, payload); err != nil {
			t.Fatal(err)
		}
		return file.String()
	}
	for file, want := range map[string]string{
		magic + "\x02":                  "format version 2",
		withPayload(nil) + "x":          "byte 17, after record 0: there is data after the end mark",
		withPayload([]byte{2, 2, 2}):    "byte 17, after record 0: the record is malformed",
		withPayload([]byte{1, 2, 2, 2}): "the record is malformed", // a negative user
	} {
		if _, err := collect(Read(strings.NewReader(file))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", file, err, want)
		}
	}
}

func TestBinaryScanDoesNotAllocatePerRecord(t *testing.T) {
	file := encode(t, WriteBinary, Generate(100_000))
	allocations := testing.AllocsPerRun(1, func() {
		Read(bytes.NewReader(file))(func(Record, error) bool { return true })
	})
	if allocations > 20 {
		t.Errorf("%v allocations", allocations)
	}
}

func FuzzWhatReadsAlsoConverts(f *testing.F) {
	f.Add(encode(f, WriteBinary, tableOf(sample)))
	f.Add(encode(f, WriteCSV, tableOf(sample)))
	f.Fuzz(func(t *testing.T, file []byte) {
		want, _ := collect(Read(bytes.NewReader(file)))
		got, err := collect(Read(bytes.NewReader(encode(t, WriteBinary, tableOf(want)))))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	})
}
