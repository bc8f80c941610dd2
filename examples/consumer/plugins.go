package main

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strconv"
)

// A task appends one line's worth of result for a message. A message that it
// cannot use is a result too, so that one bad message never blocks a partition.
type task func(result, message []byte) []byte

var tasks = []struct {
	name string
	do   task
}{
	{"audit", fingerprint},
	{"billing", priceWithTax},
	{"screening", screenForCards},
}

func fingerprint(result, message []byte) []byte {
	sum := sha256.Sum256(message)
	return hex.AppendEncode(result, sum[:])
}

var taxPercent = map[string]int64{"DE": 19, "FR": 20, "GB": 20, "JP": 10, "US": 0}

// priceWithTax gives the order's total in cents.
func priceWithTax(result, message []byte) []byte {
	var o order
	if err := json.Unmarshal(message, &o); err != nil {
		return strconv.AppendQuote(append(result, "rejected "...), err.Error())
	}
	tax, known := taxPercent[o.Country]
	if !known {
		return strconv.AppendQuote(append(result, "rejected "...), "no tax rate for country "+o.Country)
	}
	var net int64
	for _, item := range o.Items {
		net += item.Quantity * item.Cents
	}
	return strconv.AppendInt(result, (net*(100+tax)+50)/100, 10)
}

// screenForCards looks for a card number left in the clear: 13 to 19 digits,
// perhaps with spaces or dashes, that pass the Luhn check.
func screenForCards(result, message []byte) []byte {
	digits := make([]byte, 0, 32)
	for _, c := range message {
		switch {
		case '0' <= c && c <= '9':
			digits = append(digits, c-'0')
		case c == ' ' || c == '-':
		case isCardNumber(digits):
			return append(result, "card"...)
		default:
			digits = digits[:0]
		}
	}
	if isCardNumber(digits) {
		return append(result, "card"...)
	}
	return append(result, "clean"...)
}

func isCardNumber(digits []byte) bool {
	if len(digits) < 13 || len(digits) > 19 {
		return false
	}
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = digit*2/10 + digit*2%10
		}
		sum += int(digit)
	}
	return sum%10 == 0
}
