// Package vectors stores embeddings at a byte for each dimension, and finds the nearest by looking at all.
package vectors

import (
	"cmp"
	"encoding/base64"
	"math"
	"slices"
)

// Vector is a direction.
type Vector struct {
	values []int8
	length float64
}

// New rounds an embedding.
func New(embedding []float32) Vector {
	largest := math.SmallestNonzeroFloat64
	for _, x := range embedding {
		largest = max(largest, math.Abs(float64(x)))
	}
	values := make([]int8, len(embedding))
	for i, x := range embedding {
		values[i] = int8(math.Round(float64(x) / largest * math.MaxInt8))
	}
	return of(values)
}

func of(values []int8) Vector { return Vector{values, math.Sqrt(float64(dot(values, values)))} }

// String returns the vector as text for a store.
func (v Vector) String() string {
	raw := make([]byte, len(v.values))
	for i, x := range v.values {
		raw[i] = byte(x)
	}
	return base64.RawStdEncoding.EncodeToString(raw)
}

// Parse reverses [Vector.String]. Other text gives a vector that is like nothing.
func Parse(text string) Vector {
	raw, err := base64.RawStdEncoding.DecodeString(text)
	if err != nil {
		return Vector{}
	}
	values := make([]int8, len(raw))
	for i, x := range raw {
		values[i] = int8(x)
	}
	return of(values)
}

// Cosine is 1 for the same direction, and 0 for vectors that cannot be compared.
func (v Vector) Cosine(other Vector) float64 {
	if len(v.values) != len(other.values) || v.length*other.length == 0 {
		return 0
	}
	return float64(dot(v.values, other.values)) / (v.length * other.length)
}

// dot keeps four sums, so that the processor need not wait for each addition.
func dot(a, b []int8) int {
	var s0, s1, s2, s3 int
	for len(a) >= 8 && len(b) >= 8 {
		s0 += int(a[0])*int(b[0]) + int(a[4])*int(b[4])
		s1 += int(a[1])*int(b[1]) + int(a[5])*int(b[5])
		s2 += int(a[2])*int(b[2]) + int(a[6])*int(b[6])
		s3 += int(a[3])*int(b[3]) + int(a[7])*int(b[7])
		a, b = a[8:], b[8:]
	}
	for i := range a {
		s0 += int(a[i]) * int(b[i])
	}
	return s0 + s1 + s2 + s3
}

// Entry is the vector of a memory.
type Entry struct {
	Seq int64
	Vector
}

// entryOverhead is the size of an Entry without its values.
const entryOverhead = 40

// Bytes returns the memory that entries take, if they are all of one model.
func Bytes(entries []Entry) int {
	if len(entries) == 0 {
		return 0
	}
	return len(entries) * (len(entries[0].values) + entryOverhead)
}

// Near is an entry's likeness to a vector.
type Near struct {
	Seq    int64
	Cosine float64
}

// Nearest returns the n entries that are most like v, nearest first.
func Nearest(v Vector, n int, lists ...[]Entry) []Near {
	best := make([]Near, 0, n+1)
	for _, entries := range lists {
		for _, e := range slices.Backward(entries) { // of equals, the newer stays
			if near := (Near{e.Seq, v.Cosine(e.Vector)}); len(best) < n || near.Cosine > best[n-1].Cosine {
				place, _ := slices.BinarySearchFunc(best, near, func(a, b Near) int { return cmp.Or(cmp.Compare(b.Cosine, a.Cosine), -1) })
				best = slices.Insert(best, place, near)[:min(len(best)+1, n)]
			}
		}
	}
	return best
}
