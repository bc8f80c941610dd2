package attribute

import (
	"time"

	"github.com/schedtax/schedtax/internal/evidence"
)

// NumPeriods is how many equal periods a capture is divided into, to say when a cost arose.
const NumPeriods = 20

// Periods weighs each period of a capture. Only the weights' proportions matter.
type Periods [NumPeriods]float32

// periodsOf returns the fraction of a segment that lies in each period of a
// capture. All are zero if its time is unknown.
func periodsOf(s *evidence.Segment, capture evidence.Span) (fractions Periods) {
	if s.Length() <= 0 {
		return fractions
	}
	own := evidence.Span{Began: s.Start, Ended: s.End}
	for i := range fractions {
		fractions[i] = float32(own.Overlap(PeriodSpan(capture, i, i+1))) / float32(s.Length())
	}
	return fractions
}

// PeriodSpan returns the time that a capture's periods cover, from the first up to but not including the last.
func PeriodSpan(capture evidence.Span, first, last int) evidence.Span {
	at := func(period int) time.Duration {
		return capture.Began + time.Duration(float64(capture.Length())*float64(period)/NumPeriods)
	}
	return evidence.Span{Began: at(first), Ended: at(last)}
}

func (p *Periods) add(fractions Periods, weight float64) {
	for i, fraction := range fractions {
		p[i] += fraction * float32(weight)
	}
}

// Sum adds up the weights of the periods from the first up to but not including the last.
func (p Periods) Sum(first, last int) (sum float64) {
	for _, weight := range p[first:last] {
		sum += float64(weight)
	}
	return sum
}

// fractions returns the weights scaled to add up to 1. They stay zero if they all are.
func (p Periods) fractions() (fractions Periods) {
	if sum := p.Sum(0, NumPeriods); sum > 0 {
		fractions.add(p, 1/sum)
	}
	return fractions
}

// When returns the share of CPU that the charges took in each period.
func (list Charges) When() (shares Periods) {
	for _, c := range list {
		shares.add(c.When.fractions(), c.Share)
	}
	return shares
}
