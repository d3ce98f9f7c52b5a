// Package lists has the helpers for slices that the standard library lacks.
package lists

import "slices"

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

// AppendNew appends those items that the list does not hold yet.
func AppendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Filter returns the items for which keep is true.
func Filter[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
