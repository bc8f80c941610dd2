package try

import (
	"testing"

	"github.com/schedtax/schedtax/internal/report"
)

func TestTheRecommendedChangeComesFirst(t *testing.T) {
	win := func(name string, share float64, cautions ...string) report.Experiment {
		return report.Experiment{Change: name, Outcome: report.Saves, Saving: &report.Saving{Share: share}, Cautions: cautions}
	}
	combined := win("c", 0.32)
	combined.Kind = report.KindCombined
	tradeOff := win("t", 0.31)
	tradeOff.TradeOff = true
	for want, ranked := range map[string][]report.Experiment{
		"acb": {combined, win("a", 0.30), win("b", 0.29)},
		"ca":  {combined, win("a", 0.20)},
		"ba":  {win("a", 0.13, "experimental"), win("b", 0.10)},
		"ab":  {win("a", 0.30, "experimental"), win("b", 0.10)},
		"ct":  {combined, tradeOff},
	} {
		putSimplestWinFirst(ranked)
		got := ""
		for _, e := range ranked {
			got += e.Change
		}
		if got != want {
			t.Errorf("got the order %s, want %s", got, want)
		}
	}
}
