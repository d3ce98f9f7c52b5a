package peers

import (
	"slices"
	"testing"

	"github.com/dining-chaos/chaos/analysis/history"
)

func TestSearchAgreesWithABinarySearchOnEverySetOfTenPeers(t *testing.T) {
	for set := range 1 << 10 {
		var list []history.Node
		for n := range history.Node(10) {
			if set>>n&1 == 1 {
				list = append(list, n)
			}
		}
		for j := history.Node(-3); j < 14; j++ {
			place, found := Search(list, j, func(n *history.Node) history.Node { return *n })
			if wantPlace, want := slices.BinarySearch(list, j); place != wantPlace || found != want {
				t.Fatalf("%d in %v: %d, %v", j, list, place, found)
			}
		}
	}
}
