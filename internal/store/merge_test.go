package store

import (
	"fmt"
	"testing"
)

func TestOnlyPlainInsertsOfMarkedBatchesAreMerged(t *testing.T) {
	for text, want := range map[string]string{
		`INSERT INTO t VALUES ((?))`:                      "INSERT INTO t VALUES ((?)), ((?)), ((?)), ((?)) [0 2 3 4] 2",
		`INSERT INTO t VALUES (?) ON CONFLICT (a) DO f()`: "INSERT INTO t VALUES (?) ON CONFLICT (a) DO f() [0] 5",
		`INSERT INTO t VALUES (?, '(') RETURNING ')'`:     "INSERT INTO t VALUES (?, '(') RETURNING ')' [0] 5",
		`INSERT INTO t SELECT ? UNION VALUES (1)`:         "INSERT INTO t SELECT ? UNION VALUES (1) [0] 5",
		`UPDATE t SET a = ?`:                              "UPDATE t SET a = ? [0] 5",
	} {
		var group []*batch
		for i := range 5 {
			group = append(group, &batch{statements: []Statement{SQL(text, i)}, interleavable: i != 1})
		}
		if all := merged(group); fmt.Sprintf("%s %v %d", all[0].text, all[0].args, len(all)) != want {
			t.Errorf("%s became %v", text, all)
		}
		if few := merged(group[:leastMerged]); few != nil {
			t.Errorf("three became %v", few)
		}
	}
}
