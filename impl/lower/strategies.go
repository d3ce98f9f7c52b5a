package lower

import (
	"cmp"
	"slices"

	"github.com/dining-chaos/chaos/analysis/names"
)

// maxStep keeps a height far from overflow in the longest run.
const maxStep = 1_000_000_000

var decrement = Kind{
	names.Entry{Name: "decrement", Param: "K", About: "height - K (1 unless given); every K gives the same order"},
	func(param string) (Strategy, error) {
		k, err := names.Int(cmp.Or(param, "1"), 1, maxStep)
		return Func(func(v View) int64 { return v.Height - int64(k) }), err
	},
}

var random = Kind{
	names.Entry{Name: "random", Param: "K", About: "height - uniform(1..K); K is 10 unless given"},
	func(param string) (Strategy, error) {
		k, err := names.Int(cmp.Or(param, "10"), 1, maxStep)
		return Func(func(v View) int64 { return v.Height - 1 - v.Rand.Int64N(int64(k)) }), err
	},
}

var belowMin = Kind{
	names.Entry{Name: "below-min", About: "one below the least of its own and its neighbours' last heights"},
	func(string) (Strategy, error) {
		return Func(func(v View) int64 {
			least := v.Height
			for _, n := range v.Neighbours {
				least = min(least, n.Height)
			}
			return least - 1
		}), nil
	},
}

var adaptive = Kind{
	names.Entry{Name: "adaptive", About: "a step that doubles while a waiting neighbour stays below, and otherwise resets"},
	func(string) (Strategy, error) {
		step := int64(1)
		return Func(func(v View) int64 {
			if slices.ContainsFunc(v.Neighbours, func(n Neighbour) bool { return n.Waiting && n.Height < v.Height-step }) {
				step = min(2*step, maxStep)
			} else {
				step = 1
			}
			return v.Height - step
		}), nil
	},
}

var mealTime = Kind{
	names.Entry{Name: "meal-time", About: "height - the meal's length in ms, at least 1"},
	func(string) (Strategy, error) {
		return Func(func(v View) int64 { return v.Height - max(v.Meal.Milliseconds(), 1) }), nil
	},
}
