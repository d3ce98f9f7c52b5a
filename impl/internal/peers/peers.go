// Package peers finds what a node keeps for one of its peers, as it must for each message.
package peers

import "github.com/dining-chaos/chaos/analysis/history"

// Search is a binary search of a list that is in order of peer, and has none twice. The first and the
// last peer bound where the others can stand, which in a clique leaves two places at most.
func Search[T any](list []T, j history.Node, peerOf func(*T) history.Node) (place int, found bool) {
	const short = 4
	low, high := 0, len(list)
	if high > short {
		low = min(max(0, high-1-(int(peerOf(&list[high-1]))-int(j))), high)
		high = max(min(high, int(j)-int(peerOf(&list[0]))+1), low)
	}
	for low < high {
		middle := (low + high) / 2
		switch at := peerOf(&list[middle]); {
		case at == j:
			return middle, true
		case at < j:
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, false
}
