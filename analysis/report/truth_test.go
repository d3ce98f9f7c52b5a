package report

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/dining-chaos/chaos/analysis/history"
)

func cliqueOf(nodes int) *script {
	s := ringOf(nodes)
	s.Edges = nil
	for a := range history.Node(nodes) {
		for b := range a {
			s.Edges = append(s.Edges, history.Edge{b, a})
		}
	}
	return s
}

// overfilled has four holders of three permits twice: all but n4, and then all but n0.
func overfilled() Run {
	s := cliqueOf(5)
	s.Promise = history.Promise{Kind: history.Semaphore, Permits: 3}
	for turn := range 2 {
		for i := range 4 {
			at := time.Duration(100*turn+10*i+1) * ms
			s.meal(history.Node(turn+i), at-ms, at, at+50*ms)
		}
	}
	return s.judged(quickly)
}

func testSemaphore(t *testing.T, b *tab) {
	v := b.open(t, reportOf(t, overfilled()).HTML)
	v.wantText("#why .gist", "n3 acquired a permit while n0, n1 and n2 held all the permits (4 of 3 permits)")
	v.wantText("#incidents", "n0, n1 and n2n34 of 3 permits", "n1, n2 and n3n44 of 3 permits")
	v.want(`run.lanes.map(lane => lane.unexplained.length).join() === '1,2,2,2,1'`)
	v.do(chromedp.MouseClickXY(v.onCanvas(`xOf(140e6)`, `lanesTop + 2 * laneHeight + 20`)))
	v.wantText("#detail", "overlap of n1, n2, n3 and n4, who held 4 of 3 permits")
	v.click(`#incidents td button`)
	v.wantText("#detail", "overlap of n0, n1, n2 and n3, who held 4 of 3 permits")
	v.click(`#checks .fail button`)
	v.want(`view.place.lanes.toSorted().join() === '0,1,2,3'`)
}
