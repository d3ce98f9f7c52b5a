package lower

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func heights(t *testing.T, spec string, v View, meals int) (list []int64) {
	t.Helper()
	s, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	for range meals {
		v.Height = s.Lower(v)
		list = append(list, v.Height)
	}
	return list
}

func TestStrategies(t *testing.T) {
	waiting, gone := []Neighbour{{-20, true}, {3, true}}, []Neighbour{{-20, false}}
	for _, test := range []struct {
		spec string
		view View
		want []int64
	}{
		{"decrement", View{}, []int64{-1, -2}},
		{"decrement:10", View{}, []int64{-10, -20}},
		{"below-min", View{Neighbours: waiting}, []int64{-21, -22}},
		{"below-min", View{Height: 5}, []int64{4}},
		{"adaptive", View{Neighbours: waiting}, []int64{-2, -6, -14, -15, -17}},
		{"adaptive", View{Neighbours: gone}, []int64{-1, -2, -3}},
		{"meal-time", View{Meal: 7900 * time.Microsecond}, []int64{-7}},
		{"meal-time", View{}, []int64{-1}},
		{"first-fit", View{}, []int64{-1, -2}},
		{"first-fit", View{Neighbours: []Neighbour{{-1, true}, {-3, true}}}, []int64{-2, -4}},
		{"first-fit", View{Neighbours: []Neighbour{{-4, true}, {-4, true}}}, []int64{-3, -5}},
		{"first-fit", View{Neighbours: []Neighbour{{-1, true}, {900, false}}}, []int64{-2}},
		{"first-fit", View{Neighbours: waiting}, []int64{-21}},
		{"first-fit", View{Neighbours: []Neighbour{{-16, true}, {3, true}}}, []int64{-15}},
	} {
		if got := heights(t, test.spec, test.view, len(test.want)); !slices.Equal(got, test.want) {
			t.Errorf("%s from %+v: %v, want %v", test.spec, test.view, got, test.want)
		}
	}
}

// The model checker keeps only the differences of heights, so a shift of all of them must shift the answer.
func TestFirstFitFallsToAFreeHeightWhateverTheOrigin(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		const shift = -1 << 40
		v, shifted := View{}, View{Height: shift}
		for range r.IntN(7) {
			h := r.Int64N(16) - 12
			v.Neighbours, shifted.Neighbours = append(v.Neighbours, Neighbour{Height: h}), append(shifted.Neighbours, Neighbour{Height: h + shift})
		}
		got := firstFreeHeight(v)
		if got >= v.Height || slices.Contains(v.Neighbours, Neighbour{Height: got}) || firstFreeHeight(shifted) != got+shift {
			t.Fatalf("from %+v: %d, and %d after a shift", v, got, firstFreeHeight(shifted)-shift)
		}
	}
}

func TestRandomStepsCoverOneToK(t *testing.T) {
	steps, last := map[int64]bool{}, int64(0)
	for _, h := range heights(t, "random:3", View{Rand: rand.New(rand.NewPCG(1, 1))}, 100) {
		steps[last-h], last = true, h
	}
	if len(steps) != 3 || !steps[1] || !steps[3] {
		t.Errorf("steps: %v", steps)
	}
}

func TestBadNamesAreRefused(t *testing.T) {
	for _, spec := range []string{"decrement:0", "random:-1", "random:2.7", "below-min:2", "lowest", ""} {
		if _, err := New(spec); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
