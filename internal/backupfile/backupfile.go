// Package backupfile is the format of a backup: a gzipped tar of a manifest and one SQLite file.
// It links no SQLite, so rigctl can use it.
package backupfile

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"
)

// Format changes when an older Rig could no longer read the file. The tables inside have versions of their own.
const Format = 1

const (
	manifestName = "rig-backup.json"
	storeName    = "shared.db"
	maxManifest  = 64 << 10
)

// Manifest describes a backup.
type Manifest struct {
	Format  int       `json:"format"`
	At      time.Time `json:"at"` // it has every write that was acknowledged before then, unless it is stale
	Host    string    `json:"host"`
	Version string    `json:"version"` // of the Rig that made it
	Store   string    `json:"store"`   // the id of the store's generation
	// Stale says that it is one replica's copy, taken without asking the others.
	Stale          bool      `json:"stale"`
	LastEvent      time.Time `json:"last_event,omitzero"`
	LedgerHead     string    `json:"ledger_head"` // SEQ:HASH
	LedgerProblems int       `json:"ledger_problems"`
	Bytes          int64     `json:"bytes"` // of the SQLite file, as is the next
	SHA256         string    `json:"sha256"`
}

// Write packs a SQLite file under a manifest, whose format, size and hash it fills in.
func Write(w io.Writer, m Manifest, database io.ReadSeeker) (err error) {
	sum := sha256.New()
	if m.Bytes, err = io.Copy(sum, database); err != nil {
		return err
	} else if _, err := database.Seek(0, io.SeekStart); err != nil {
		return err
	}
	m.Format, m.SHA256 = Format, hex.EncodeToString(sum.Sum(nil))
	text, _ := json.MarshalIndent(m, "", "  ")          // plain data always marshals
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // it fails only for a bad level
	archive := tar.NewWriter(packed)
	begin := func(name string, size int64) error {
		return archive.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: m.At})
	}
	if err = begin(manifestName, int64(len(text))); err == nil {
		_, err = archive.Write(text)
	}
	if err = cmp.Or(err, begin(storeName, m.Bytes)); err == nil {
		_, err = io.Copy(archive, database)
	}
	return cmp.Or(err, archive.Close(), packed.Close())
}

// Describe returns the manifest of the backup at path, and reads no further.
func Describe(path string) (Manifest, error) { return Extract(path, nil) }

// Verify reads all of the backup at path, and checks it against its manifest.
func Verify(path string) (Manifest, error) { return Extract(path, io.Discard) }

// Extract is [Verify], and copies the SQLite file to a writer meanwhile. With none, it stops after the manifest.
func Extract(path string, database io.Writer) (m Manifest, err error) {
	if info, err := os.Stat(path); err != nil {
		return m, errors.Unwrap(err)
	} else if !info.Mode().IsRegular() {
		return m, errors.New("it is not a regular file; name one backup")
	}
	f, err := os.Open(path)
	if err != nil {
		return m, errors.Unwrap(err)
	}
	defer f.Close()
	packed, err := gzip.NewReader(f)
	if err != nil {
		return m, errForeign
	}
	archive := tar.NewReader(packed)
	if m, err = readManifest(archive); err != nil || database == nil {
		return m, err
	}
	return m, explain(m.extract(archive, packed, database))
}

var errForeign = errors.New(`it is not a backup of Rig; name a file that "rigctl backup" or the schedule wrote, as it was written`)

func readManifest(archive *tar.Reader) (m Manifest, err error) {
	header, err := archive.Next()
	if errors.Is(err, tar.ErrHeader) || errors.Is(err, io.EOF) || err == nil && (header.Name != manifestName || header.Size > maxManifest) {
		return m, errForeign
	}
	if err == nil {
		err = json.NewDecoder(archive).Decode(&m)
	}
	if m.Format > Format { // even if a field has changed its type
		return m, fmt.Errorf("it has format %d, from Rig %.40s, and this Rig reads format %d; upgrade", m.Format, m.Version, Format)
	}
	return m, explain(err)
}

func (m Manifest) extract(archive *tar.Reader, packed io.Reader, database io.Writer) error {
	if header, err := archive.Next(); err != nil {
		return err
	} else if header.Name != storeName || header.Size != m.Bytes {
		return errors.New("it does not hold what its manifest lists")
	}
	sum := sha256.New()
	if _, err := io.Copy(io.MultiWriter(database, sum), archive); err != nil {
		return err
	} else if hex.EncodeToString(sum.Sum(nil)) != m.SHA256 {
		return errors.New("its checksum does not match")
	}
	// gzip's own checksum, which also covers the manifest, comes after the padding of tar.
	if _, err := io.CopyN(io.Discard, packed, maxManifest); !errors.Is(err, io.EOF) {
		return cmp.Or(err, errors.New("it holds more than its manifest lists"))
	}
	return nil
}

func explain(err error) error {
	switch {
	case err == nil || errors.As(err, new(*fs.PathError)): // the disk's fault, and not the file's
		return err
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("it is cut short; copy it again, or use another backup")
	}
	return fmt.Errorf("it is damaged (%w); copy it again, or use another backup", err)
}
