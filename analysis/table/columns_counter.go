package table

import "github.com/dining-chaos/chaos/analysis"

func init() {
	columns = append(columns, column{name: "lost-updates", heading: "lost updates", unit: count, usual: true, of: lostUpdates})
}

func lostUpdates(r *analysis.Results) (float64, bool) {
	if r.Counter == nil {
		return 0, false
	}
	return float64(r.Counter.Lost), true
}
