package analysis

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// Histogram holds waits to three significant digits, and the longest exactly.
// The zero value is empty.
type Histogram struct {
	hdr     *hdrhistogram.Histogram
	longest time.Duration
}

// Waits sums up a [Histogram].
type Waits struct {
	Count int           `json:"count"`
	P50   time.Duration `json:"p50"`
	P90   time.Duration `json:"p90"`
	P99   time.Duration `json:"p99"`
	P999  time.Duration `json:"p999"`
	Max   time.Duration `json:"max"`
}

const significantDigits = 3

// newHistogram has room for waits up to limit. HdrHistogram drops what is out of range.
func newHistogram(limit time.Duration) Histogram {
	return Histogram{hdr: hdrhistogram.New(1, max(int64(limit), 2), significantDigits)}
}

func (h *Histogram) record(wait time.Duration) {
	if err := h.hdr.RecordValue(int64(wait)); err != nil {
		panic(fmt.Errorf("the history is not in order of time: %w", err))
	}
	h.longest = max(h.longest, wait)
}

// MergeHistograms pools the waits of many runs. Percentiles cannot be averaged.
func MergeHistograms(parts ...Histogram) Histogram {
	var longest time.Duration
	for _, part := range parts {
		longest = max(longest, part.longest)
	}
	// All have the same buckets, so their counts add up place by place. HdrHistogram's Merge works out each bucket's value.
	sum := newHistogram(longest).hdr.Export()
	for _, part := range parts {
		if part.hdr == nil {
			continue
		}
		counts := part.hdr.Export().Counts
		for i := range min(len(counts), len(sum.Counts)) {
			sum.Counts[i] += counts[i]
		}
	}
	return Histogram{hdrhistogram.Import(sum), longest}
}

// Count is the number of waits.
func (h Histogram) Count() int {
	if h.hdr == nil {
		return 0
	}
	return int(h.hdr.TotalCount())
}

// Percentile takes p from 0 to 100. It is 0 for an empty histogram.
func (h Histogram) Percentile(p float64) time.Duration {
	if h.hdr == nil {
		return 0
	}
	return min(time.Duration(h.hdr.ValueAtPercentile(p)), h.longest)
}

// Summary gives the percentiles that results.json shows.
func (h Histogram) Summary() Waits {
	return Waits{h.Count(), h.Percentile(50), h.Percentile(90), h.Percentile(99), h.Percentile(99.9), h.longest}
}

type storedHistogram struct {
	Longest time.Duration `json:"max_ns"`
	HDR     string        `json:"hdr,omitempty"`
}

// MarshalJSON stores the counts in HdrHistogram's own compressed encoding.
func (h Histogram) MarshalJSON() ([]byte, error) {
	stored := storedHistogram{Longest: h.longest}
	if h.Count() > 0 {
		encoded, err := h.hdr.Encode(hdrhistogram.V2CompressedEncodingCookieBase)
		if err != nil {
			return nil, err
		}
		stored.HDR = string(encoded)
	}
	return json.Marshal(stored)
}

// UnmarshalJSON reads what MarshalJSON wrote.
func (h *Histogram) UnmarshalJSON(data []byte) error {
	*h = Histogram{}
	var stored storedHistogram
	if err := json.Unmarshal(data, &stored); err != nil || stored.HDR == "" {
		return err
	}
	hdr, err := hdrhistogram.Decode([]byte(stored.HDR))
	if err != nil {
		return fmt.Errorf("the histogram: %w", err)
	}
	if hdr.SignificantFigures() != significantDigits || hdr.LowestTrackableValue() != 1 {
		return fmt.Errorf("the histogram does not count nanoseconds to %d significant digits", significantDigits)
	}
	if stored.Longest < 0 || !hdr.ValuesAreEquivalent(hdr.ValueAtPercentile(100), int64(stored.Longest)) {
		return fmt.Errorf("the histogram's counts do not end at its max_ns, %d", stored.Longest)
	}
	*h = Histogram{hdr, stored.Longest}
	return nil
}
