// Package lists has the helpers for slices that the standard library lacks.
package lists

// Map applies f to each item. The result is never nil, so it marshals as a JSON list.
func Map[S, T any](list []S, f func(S) T) []T {
	out := make([]T, len(list))
	for i, item := range list {
		out[i] = f(item)
	}
	return out
}

// Head returns the first items of a list, up to most.
func Head[T any](list []T, most int) []T { return list[:min(len(list), most)] }
