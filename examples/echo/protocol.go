package main

import (
	"encoding/binary"
	"encoding/hex"
	"hash/crc32"
)

// maxRequest bounds a request line, with its newline. A longer one closes the connection.
const maxRequest = 1024

// appendReply appends the answer to one request line: the line's CRC-32 in hex,
// a space, and the line itself with its newline.
func appendReply(reply, line []byte) []byte {
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], crc32.ChecksumIEEE(line))
	reply = append(hex.AppendEncode(reply, sum[:]), ' ')
	return append(reply, line...)
}
