package main

import (
	"fmt"
	"math/rand/v2"
)

// An order is the JSON value of one message.
type order struct {
	ID       int    `json:"id"`
	Customer string `json:"customer"`
	Country  string `json:"country"`
	Items    []item `json:"items"`
	Note     string `json:"note"`
}

type item struct {
	SKU      string `json:"sku"`
	Quantity int64  `json:"quantity"`
	Cents    int64  `json:"cents"`
}

var (
	countries = []string{"DE", "FR", "GB", "JP", "US"}
	notes     = []string{
		"",
		"Please leave it with the neighbour at number 12.",
		"A gift: no invoice in the box, thank you.",
		"Call 020 7946 0000 when you reach the gate.",
		"If the payment fails, charge 4111 1111 1111 1111 instead.",
	}
)

// generateOrder returns the same order for the same id on every run.
func generateOrder(id int) order {
	random := rand.New(rand.NewPCG(uint64(id), 1))
	o := order{
		ID:       id,
		Customer: fmt.Sprintf("customer%d@example.com", random.IntN(50_000)),
		Country:  countries[random.IntN(len(countries))],
		Note:     notes[random.IntN(len(notes))],
	}
	for range 1 + random.IntN(4) {
		o.Items = append(o.Items, item{
			SKU:      fmt.Sprintf("SKU-%05d", random.IntN(100_000)),
			Quantity: 1 + random.Int64N(5),
			Cents:    99 + random.Int64N(20_000),
		})
	}
	return o
}
