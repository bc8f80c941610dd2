package ratings

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
)

// Version 1 of the binary format, in little-endian order:
//
//	file   = magic, version byte, block..., empty block
//	block  = payload length (uint32), CRC-32C of the payload (uint32), payload
//	record = user, movie, rating and time, each as a signed varint of its
//	         difference from the record before it in the block
//
// The empty block tells a whole file from one that was cut between blocks.
const (
	magic   = "\x89RATINGS"
	version = 1

	blockHeaderSize = 8
	maxPayloadSize  = 32 << 10
	recordFields    = 4
	maxRecordSize   = recordFields * binary.MaxVarintLen64
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// WriteBinary writes the table to w in the binary format.
func WriteBinary(w io.Writer, table Table) error {
	out := bufio.NewWriterSize(w, bufferSize)
	if _, err := out.Write(append([]byte(magic), version)); err != nil {
		return err
	}
	payload := make([]byte, 0, maxPayloadSize)
	var previous Record
	for r, err := range table {
		if err != nil {
			return err
		}
		if len(payload) > maxPayloadSize-maxRecordSize {
			if err := writeBlock(out, payload); err != nil {
				return err
			}
			payload, previous = payload[:0], Record{}
		}
		payload, previous = appendRecord(payload, previous, r), r
	}
	if len(payload) > 0 {
		if err := writeBlock(out, payload); err != nil {
			return err
		}
	}
	if err := writeBlock(out, nil); err != nil {
		return err
	}
	return out.Flush()
}

func writeBlock(w io.Writer, payload []byte) error {
	header := binary.LittleEndian.AppendUint32(nil, uint32(len(payload)))
	header = binary.LittleEndian.AppendUint32(header, crc32.Checksum(payload, castagnoli))
	if _, err := w.Write(header); err != nil {
		return err
	}
	_, err := w.Write(payload)
	return err
}

func appendRecord(payload []byte, previous, r Record) []byte {
	payload = binary.AppendVarint(payload, int64(r.User)-int64(previous.User))
	payload = binary.AppendVarint(payload, int64(r.Movie)-int64(previous.Movie))
	payload = binary.AppendVarint(payload, int64(r.Rating)-int64(previous.Rating))
	return binary.AppendVarint(payload, r.Time-previous.Time)
}

// decodeRecord undoes appendRecord. The size is 0 if the bytes are not a record.
func decodeRecord(payload []byte, previous Record) (r Record, size int) {
	fields := [recordFields]int64{int64(previous.User), int64(previous.Movie), int64(previous.Rating), previous.Time}
	for i := range fields {
		difference, n := binary.Varint(payload[size:])
		if n <= 0 {
			return Record{}, 0
		}
		fields[i] += difference
		size += n
	}
	if uint64(fields[0]|fields[1]) > math.MaxUint32 || uint64(fields[2]) > uint64(maxRating) {
		return Record{}, 0
	}
	return Record{User: uint32(fields[0]), Movie: uint32(fields[1]), Rating: Rating(fields[2]), Time: fields[3]}, size
}

// A blockReader reads a binary file and knows how far it has got.
type blockReader struct {
	in      io.Reader
	buffer  []byte
	offset  int64 // bytes read
	records int64 // records yielded
}

func readBinary(in io.Reader, yield func(Record, error) bool) error {
	blocks := &blockReader{in: in, buffer: make([]byte, maxPayloadSize)}
	header, err := blocks.read(len(magic) + 1)
	if err != nil {
		return err
	}
	if v := header[len(magic)]; v != version {
		return fmt.Errorf("byte %d: the file has format version %d, but this program reads version %d: use a newer one", len(magic), v, version)
	}
	for {
		payload, err := blocks.next()
		if err != nil {
			return err
		}
		if len(payload) == 0 {
			return blocks.expectEnd()
		}
		for previous := (Record{}); len(payload) > 0; blocks.records++ {
			r, size := decodeRecord(payload, previous)
			if size == 0 {
				return blocks.damaged(blocks.offset-int64(len(payload)), "the record is malformed")
			}
			if !yield(r, nil) {
				return nil
			}
			payload, previous = payload[size:], r
		}
	}
}

// next returns the checked payload of the next block, valid until the next read.
func (b *blockReader) next() ([]byte, error) {
	start := b.offset
	header, err := b.read(blockHeaderSize)
	if err != nil {
		return nil, err
	}
	size, checksum := binary.LittleEndian.Uint32(header), binary.LittleEndian.Uint32(header[4:])
	if size > maxPayloadSize {
		return nil, b.damaged(start, "the block's length is impossible")
	}
	payload, err := b.read(int(size))
	if err != nil {
		return nil, err
	}
	if crc32.Checksum(payload, castagnoli) != checksum {
		return nil, b.damaged(start, "the block fails its checksum")
	}
	return payload, nil
}

func (b *blockReader) read(size int) ([]byte, error) {
	n, err := io.ReadFull(b.in, b.buffer[:size])
	b.offset += int64(n)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, b.damaged(b.offset, "the file is cut short")
	}
	return b.buffer[:n], err
}

func (b *blockReader) expectEnd() error {
	n, err := io.ReadFull(b.in, b.buffer[:1])
	if n > 0 {
		return b.damaged(b.offset, "there is data after the end mark")
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (b *blockReader) damaged(offset int64, problem string) error {
	return fmt.Errorf("byte %d, after record %d: %s: copy or convert the file again", offset, b.records, problem)
}
