package detector

import (
	"cmp"
	"math"
	"sort"
	"time"

	"github.com/dining-chaos/chaos/analysis/names"
)

const (
	phiWindow = 100 // silences remembered
	// On a quiet network the deviation is near zero, and any late beat would look like a
	// crash. This floor, in heartbeats, puts the default near the others' 250 ms.
	phiLeastDeviation = 0.8
)

// phi is -log10 of the chance that a beat is later than y deviations past the
// mean, by the logistic approximation to the normal curve that Akka uses.
func phi(y float64) float64 {
	return math.Log1p(math.Exp(y*(1.5976+0.070566*y*y))) / math.Ln10
}

func parsePhi(param string, heartbeat time.Duration) (func() Estimator, error) {
	threshold, err := names.Float(cmp.Or(param, "8"), 0.5, 100)
	// phi only rises, so the threshold is a fixed number of deviations, and needs no polling.
	const steps = 1000
	y := float64(sort.Search(20*steps, func(i int) bool { return phi(float64(i)/steps) >= threshold })) / steps
	return func() Estimator {
		a := &accrual{deviations: y, floor: phiLeastDeviation * float64(heartbeat)}
		a.Heard(heartbeat, false)
		return a
	}, err
}

// accrual is the detector of Hayashibara and others.
type accrual struct {
	deviations, floor float64
	silences          []float64
	heard             int
	timeout           time.Duration
}

func (a *accrual) Timeout() time.Duration { return a.timeout }

func (a *accrual) Heard(silence time.Duration, mistake bool) {
	if mistake {
		return // one outage would lengthen the timeout for a whole window
	}
	if len(a.silences) < phiWindow {
		a.silences = append(a.silences, 0)
	}
	a.silences[a.heard%phiWindow] = float64(silence)
	a.heard++
	var sum, squares float64
	for _, s := range a.silences {
		sum, squares = sum+s, squares+s*s
	}
	n := float64(len(a.silences))
	mean := sum / n
	deviation := math.Sqrt(max(squares/n-mean*mean, 0))
	a.timeout = time.Duration(mean + a.deviations*max(deviation, a.floor))
}
