package work

import "encoding/binary"

// Batches gathers each client's numbers into messages.
type Batches struct {
	// Size is the numbers in a message. Send returns the sum of their answers.
	Size int
	Send func(message []byte) uint64
}

// Load is the function Load, with the numbers sent in messages.
func (b Batches) Load(clients, n int) uint64 {
	pending := make([][]byte, clients)
	sum := Load(clients, n, func(client int, i uint64) uint64 {
		message := binary.BigEndian.AppendUint64(pending[client], i)
		if pending[client] = message; len(message) < 8*b.Size {
			return 0
		}
		pending[client] = nil
		return b.Send(message)
	})
	for _, message := range pending {
		if message != nil {
			sum += b.Send(message)
		}
	}
	return sum
}

// MixAll adds up the results of Mix for a message's numbers.
func MixAll(message []byte, rounds int) (sum uint64) {
	for ; len(message) > 0; message = message[8:] {
		sum += Mix(binary.BigEndian.Uint64(message), rounds)
	}
	return sum
}

// If returns one of two values.
func If[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
