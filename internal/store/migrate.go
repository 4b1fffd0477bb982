package store

import (
	"context"
	"fmt"
	"slices"
)

// Schema is one package's tables, as the steps that build them. Steps are only
// ever appended; a schema's version is the number of its steps.
type Schema struct {
	Name  string
	Steps []Step
}

// Step is one migration.
type Step struct {
	// Oldest is the oldest version of the schema whose code can still use the
	// tables after this step. A step that only adds leaves it zero, so that an
	// upgrade can be rolled back and adjacent versions can share a store.
	Oldest int
	SQL    []string
}

// foundation is what every batch relies on. It cannot be a Step, because steps
// are batches themselves.
func foundation() []Statement {
	return []Statement{
		SQL(`CREATE TABLE IF NOT EXISTS schemas (
			name TEXT PRIMARY KEY, version INTEGER NOT NULL, oldest INTEGER NOT NULL) STRICT`),
		SQL(`CREATE TABLE IF NOT EXISTS operations (
			id TEXT PRIMARY KEY, digest TEXT NOT NULL, result TEXT NOT NULL, at INTEGER NOT NULL) STRICT`),
		SQL(`CREATE INDEX IF NOT EXISTS operations_by_age ON operations (at)`),
		SQL(`CREATE TABLE IF NOT EXISTS counters (name TEXT PRIMARY KEY, n INTEGER NOT NULL) STRICT`),
		SQL(`CREATE VIEW IF NOT EXISTS assert (name, ok) AS SELECT '', 1`),
		SQL(`CREATE TRIGGER IF NOT EXISTS assert_holds INSTEAD OF INSERT ON assert WHEN new.ok IS NOT 1
			BEGIN SELECT RAISE(ABORT, 'guard<' || new.name || '>'); END`),
	}
}

// Check refuses, without writing, a store that needs a newer Rig than this one.
func (s *Store) Check(ctx context.Context, schemas ...Schema) error {
	_, err := s.versions(ctx, schemas)
	return err
}

// Migrate brings the schemas up to date. Each step is applied once, even when
// several hosts start together.
func (s *Store) Migrate(ctx context.Context, schemas ...Schema) error {
	versions, err := s.versions(ctx, schemas)
	if err != nil {
		return err
	}
	if len(versions) == 0 {
		if err := s.submit(ctx, foundation()); err != nil {
			return err
		}
	}
	for _, schema := range schemas {
		for version := versions[schema.Name]; version < len(schema.Steps); version++ {
			// A tripped guard means that another host has taken this step.
			if err := s.Commit(Patiently(ctx), schema.step(version)...); err != nil && !Tripped(err, "migrated") {
				return fmt.Errorf("cannot migrate %s to version %d: %w", schema.Name, version+1, err)
			}
		}
	}
	return s.Check(ctx, schemas...)
}

func (schema Schema) step(from int) []Statement {
	step := schema.Steps[from]
	statements := []Statement{
		SQL(`INSERT INTO schemas VALUES (?, 0, 0) ON CONFLICT DO NOTHING`, schema.Name),
		SQL(`UPDATE schemas SET version = version + 1, oldest = max(oldest, ?) WHERE name = ? AND version = ?`,
			step.Oldest, schema.Name, from),
		Changed("migrated"),
	}
	for _, text := range step.SQL {
		statements = append(statements, SQL(text))
	}
	return statements
}

// Has reports whether the store has a table.
func (s *Store) Has(ctx context.Context, table string) (bool, error) {
	return Value[bool](ctx, s, Current, SQL(`SELECT 1 FROM sqlite_schema WHERE name = ?`, table))
}

// versions returns the stored version of each schema, if this code can use them all.
func (s *Store) versions(ctx context.Context, known []Schema) (map[string]int, error) {
	founded, err := s.Has(ctx, "schemas")
	if err != nil || !founded {
		return nil, err
	}
	type stored struct {
		name            string
		version, oldest int
	}
	rows, err := Select(ctx, s, Current, SQL(`SELECT name, version, oldest FROM schemas`),
		func(r *stored) []any { return []any{&r.name, &r.version, &r.oldest} })
	versions := map[string]int{}
	for _, row := range rows {
		ours := 0
		if i := slices.IndexFunc(known, func(k Schema) bool { return k.Name == row.name }); i >= 0 {
			ours = len(known[i].Steps)
		}
		if ours < row.oldest {
			return nil, fmt.Errorf("cannot use the %s store: it needs a newer version of Rig (its %s tables need "+
				"version %d or later, and this build knows %d); nothing was changed; upgrade rigd",
				s.name, row.name, row.oldest, ours)
		}
		versions[row.name] = row.version
	}
	return versions, err
}
